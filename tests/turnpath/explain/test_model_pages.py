"""The pages of PDC's answers and STM's heat maps, in a real browser."""

import re

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from pdc.model.folder import SavedModel, load_model, save_model
from stm.inference.explanation import matching_cubes
from stm.model.folder import load_models, save_models
from tests.explained import MARKUP, explain
from tests.noesis_files import example, write_json
from tests.pdc.support import VOCABULARY, random_network, write_gpt2
from tests.stm.support import small_config, untrained, write_encoder
from tests.support import STORED, STORED_DIALOGUE, entry, write_dialogues
from turnpath import load_ranker

PDC, STM = ("--model", STORED / "models/pdc"), ("--model", STORED / "models/stm")
CONTEXT = [f"w5 w4 w{turn} w1 w2 w3 w6 w7" for turn in range(10)]
CANDIDATES = [f"w7 {MARKUP}", f"w5 w6 {MARKUP}", MARKUP]


def listed(page):
    return page.locator("#list b").all_inner_texts()


def test_pdcs_mistakes_sort_and_filter_the_list(visit, tmp_path):
    changed = [*STORED_DIALOGUE[:3], ("Does he sit on the couch?", "Under that lamp.")]
    file = write_dialogues(tmp_path / "d.json", entry(STORED_DIALOGUE, "a"), entry(changed, "b"))
    explain(tmp_path / "page.html", file, *PDC, "--no-video")
    page = visit(tmp_path / "page.html")
    paths = page.locator(".paths")
    expect(paths).to_contain_text("Predicted path4 → 3 covers man, cup ✓")
    expect(paths).to_contain_text("he sits with the cup .ROUGE-L 1.00")
    expect(page.locator(".arcs g.predicted")).to_have_attribute("data-edge", "4,3")
    expect(page.locator(".facts")).to_contain_text("--no-video")
    page.select_option("#sort", label="Lowest mean ROUGE-L")
    assert listed(page) == ["b", "a"]
    expect(page.locator("#title")).to_have_text("a")
    page.select_option("#mistake", label="Path covers too little (1)")
    assert listed(page) == ["b"]
    expect(paths).to_contain_text("4 → 2 covers lamp")
    expect(paths).to_contain_text("4 → 3 covers nothing ✗ path covers too little")
    page.select_option("#mistake", label="No filter")
    page.select_option("#sort", label="Worst answers first")
    assert page.url.endswith("#dialogue=b&turn=4&sort=answer")
    assert len(listed(page)) == 8 and listed(page)[0] == "b, turn 4"
    scores = page.locator("#list .note").all_inner_texts()
    assert scores == sorted(scores) and scores[0] < scores[-1]
    expect(page.locator("#list a").first).to_contain_text("PDC he sits with the cup .")
    expect(page.locator(".prediction").last).to_contain_text("0.00✗ path covers too little")
    page.get_by_role("button", name="Settings").click()
    expect(page.locator("#settings tr", has_text="beam_size").first).to_have_text("beam_size5")


def test_one_dialogues_answers_as_written_are_listed_by_f1(visit, tmp_path, monkeypatch):
    written = "Yes, a  Lamp:\n```\nOn\n```"
    settings = {"text_form": "as_given", "path_propagation": False}
    network = random_network(streams={}, gpt2=write_gpt2(tmp_path / "gpt2"), **settings)
    graph = load_model(PDC[1]).graph
    save_model(SavedModel(network, VOCABULARY, graph, {"trained_on": "nothing"}), tmp_path / "m")
    monkeypatch.setattr(SavedModel, "text", lambda *_: written)
    turns = [("Is it on?", "yes the lamp on"), ("Is it red?", "No."), ("What is it?", "The lamp.")]
    file = write_dialogues(tmp_path / "d.json", entry(turns))
    explain(tmp_path / "page.html", file, "--model", tmp_path / "m")
    page = visit(tmp_path / "page.html")
    assert listed(page) == ["turn 2", "turn 3", "turn 1"]
    assert page.locator("#list .note").all_inner_texts() == ["F1 0.00", "F1 0.50", "F1 1.00"]
    assert page.locator(".prediction .said").all_text_contents() == [written] * 3
    page.locator("#list a").first.click()
    expect(page.locator(".paths")).to_contain_text("F1 0.00✗ yes and no are swapped")
    assert not re.search("(?i)predicted path|too little", page.inner_text("body"))
    page.keyboard.press("]")
    expect(page.locator("#turn")).to_have_text("Turn 3 of 3")


def test_a_videos_frames_are_shown_with_its_dialogue(visit, page, tmp_path):
    with av.open(tmp_path / "007.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=4, width=64, height=48)
        for shade in range(0, 240, 15):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), shade, np.uint8))
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    source = STORED / "tables/avsd"
    printed = explain(tmp_path / "page.html", source, "--video", tmp_path / "007.mp4")
    assert "1  dialogues without a video" in printed
    page.set_viewport_size({"width": 1280, "height": 360})
    frames = visit(tmp_path / "page.html").locator("#frames img")
    assert page.locator("#transcript").evaluate("pane => pane.scrollTop") > 0
    expect(frames.last).to_be_in_viewport(ratio=1)
    expect(page.locator(".facts")).to_contain_text("without a video 1 of 2")
    sizes = "all => Promise.all(all.map(one => one.decode().then(() => one.naturalWidth)))"
    assert frames.evaluate_all(sizes) == [64] * 4
    page.keyboard.press("]")
    expect(page.locator("#frames")).to_have_text("This dialogue has no video.")


@pytest.fixture(scope="module")
def ranked():
    """The candidates' places in CANDIDATES, best first."""
    return [one.index for one in load_ranker(STM[1]).rank(CONTEXT, CANDIDATES)]


@pytest.fixture(scope="module")
def rankings(tmp_path_factory, ranked):
    """The page of two examples that differ only in their answers, which the model ranks 1 and 3."""
    folder = tmp_path_factory.mktemp("rankings")
    examples = [example(number, CONTEXT, CANDIDATES, None) for number in (1, 2)]
    examples[0]["messages-so-far"][-1]["speaker"] = MARKUP
    (folder / "a.tsv").write_text(f"1\tC{ranked[0]}\n2\tC{ranked[2]}\n")
    file = write_json(folder / "e.json", examples)
    explain(folder / "page.html", file, *STM, "--answers", folder / "a.tsv")
    return folder / "page.html"


def test_stms_mistakes_sort_and_filter_the_list(visit, rankings, ranked):
    page = visit(rankings, "sort=-rank")
    assert listed(page) == ["2", "1"]
    right, wrong = page.locator(".maps h3").all_inner_texts()
    assert right.startswith(f"✓ Right candidate C{ranked[2]}, rank 3 of 3")
    assert wrong.startswith(f"✗ Best wrong candidate C{ranked[0]}, rank 1 of 3")
    assert page.locator(".context .unread .number").all_inner_texts() == ["1"]
    page.select_option("#mistake", label="Right one is not first (1)")
    assert listed(page) == ["2"]
    visit(rankings, "dialogue=2&sort=-margin")
    expect(page.locator("#list b")).to_have_text(["1", "2"])
    scores = [one.score for one in load_ranker(STM[1]).rank(CONTEXT, CANDIDATES)]
    expect(page.locator("#title")).to_contain_text(f"rank 3, margin {scores[2] - scores[0]:.2f}")


def test_unread_words_are_grey_and_the_filter_finds_them(visit, tmp_path):
    long = "😀 " + "w1 " * 48 + "w2 w3 w4"
    examples = [example(1, ["w1"], ["w2", "w3"]), example(2, [long, "w5"], ["w2", "w3"])]
    explain(tmp_path / "page.html", write_json(tmp_path / "e.json", examples), *STM)
    page = visit(tmp_path / "page.html")
    page.select_option("#mistake", label="Some words were not read (1)")
    assert page.locator("main .unread").all_text_contents() == [" w3 w4"]
    assert page.locator("thead .words span").all_text_contents()[49:51] == ["w2", "w5"]
    page.fill("#search", "w2 w3")
    assert page.locator(".context mark").all_text_contents() == ["w2", " w3"]


def test_a_subword_encoders_maps_have_a_cell_for_each_token(visit, tmp_path):
    config = small_config(write_encoder(tmp_path / "bert"), encoder="pretrained", layers=2)
    save_models([untrained(config)], tmp_path / "m")
    file = write_json(tmp_path / "e.json", [example(1, ["w1 w39"], ["w39", "w3"])])
    explain(tmp_path / "page.html", file, "--model", tmp_path / "m")
    maps = visit(tmp_path / "page.html").locator(".maps").first
    assert maps.locator("thead .words span").all_text_contents() == ["[CLS]", "w1", "w39", "[SEP]"]
    sizes = maps.locator("canvas").evaluate_all("all => all.map(one => [one.width, one.height])")
    assert sizes == [[4, 3]] * 3
    assert sorted(re.findall(r"\S+ \u00d7 [^,]+", maps.locator(".readout").inner_text())) == [
        f"w39 \u00d7 {word}" for word in ("w1", "w39")
    ]


def test_without_answers_the_best_two_are_mapped(visit, tmp_path, ranked):
    file = write_json(tmp_path / "e.json", [example(1, CONTEXT, CANDIDATES, None)])
    explain(tmp_path / "page.html", file, *STM)
    second = visit(tmp_path / "page.html").locator(".maps h3").last
    expect(second).to_contain_text(f"Second candidate C{ranked[1]}, rank 2 of 3")


def test_a_cell_shows_its_value_on_the_one_scale(visit, rankings, ranked):
    (model,) = load_models(STM[1])
    cubes = matching_cubes(model, CONTEXT[1:], [CANDIDATES[place] for place in ranked[:2]])
    limit, page = float(np.abs(cubes).max()), visit(rankings)
    assert page.locator(".ticks :last-child").all_inner_texts() == [f"{limit:.2f}"] * 2
    for layer in (0, 1):
        block = page.locator(".heat tbody tr").nth(layer).locator("canvas").nth(2)
        block.hover(position={"x": 15 * 1 + 7, "y": 7})
        words, value = page.locator(".readout").first.inner_text().rsplit(": ", 1)
        assert "w4 in turn 4" in words
        assert float(value) == pytest.approx(
            cubes[0, 0, 2, 1, layer].item(), abs=0.006 + limit / 127
        )


def test_labels_stay_in_view_on_a_phone_and_text_stays_text(visit, page, rankings):
    page.set_viewport_size({"width": 375, "height": 600})
    pane = visit(rankings).locator(".heat").first
    pane.scroll_into_view_if_needed()
    assert min(pane.evaluate("p => (p.scrollTo(1e4, 1e4), [p.scrollLeft, p.scrollTop])")) > 100
    for label in ("thead .words span", "thead .turn-name b", "tbody .words span", ".layer"):
        expect(pane.locator(label).last).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert sorted(page.locator(".candidates .said").all_text_contents()) == sorted(CANDIDATES)
    assert page.locator(".context .speaker").last.text_content() == MARKUP
    assert page.locator("script").count() == 2 and page.locator("img").count() == 0
