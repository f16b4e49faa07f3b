"""The page of graphs, in a real browser."""

import json
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

import turnpath
from dialogcore.storage.tables import shard_name, write_shard
from tests.explained import MARKUP, explain
from tests.firefox import ENTER, SHIFT, firefox_tab
from tests.support import ROOT, STORED, STORED_DIALOGUE, entry, tables_of, write_dialogues

PHONE = {"width": 375, "height": 700}
URL = "https://example.org/" + "path" * 60
CROSSED_LABELS = """(() => {
  const all = (selector) => [...document.querySelectorAll(`.arcs ${selector}`)];
  const points = all("path:not(.target)").flatMap((line) =>
    Array.from({ length: line.getTotalLength() / 5 }, (_, at) => line.getPointAtLength(5 * at)));
  return all(".label").filter((label) => {
    const { x, y, width, height } = label.getBBox();
    return points.some((at) => at.x > x && at.x < x + width && at.y > y && at.y < y + height);
  }).map((label) => label.textContent);
})()"""


@pytest.fixture(scope="module")
def kitchen(tmp_path_factory):
    """The page of STORED_DIALOGUE, as "007", and of "b"."""
    file = tmp_path_factory.mktemp("kitchen") / "page.html"
    explain(file, STORED / "tables/avsd")
    return file


@pytest.fixture(scope="module")
def long_chat(tmp_path_factory):
    """The page of 600 messages, in which only the first and the last name a violin."""
    folder = tmp_path_factory.mktemp("long")
    texts = [f"The {('garden', 'weather', 'dinner')[n % 3]} is fine." for n in range(600)]
    texts[0], texts[-1] = "I bought a violin.", "Is the violin in the garden?"
    texts[-3:-1] = URL, "So it is. " * 60 + "Goodbye, it isn\u2019t late (c++)."
    messages = [{"speaker": ("Ana", "Ben")[n % 2], "text": text} for n, text in enumerate(texts)]
    (folder / "chat.json").write_text(json.dumps([{"id": "chat", "messages": messages}]))
    explain(folder / "page.html", folder / "chat.json")
    return folder / "page.html"


def drawn(page, kind):
    arcs = page.locator(f".arcs g.{kind}").evaluate_all("all => all.map(arc => arc.dataset.edge)")
    return sorted(tuple(map(int, ends.split(","))) for ends in arcs)


def lit(page):
    return page.locator("#transcript .lit").all_text_contents()


def test_a_turn_is_chosen_by_click_or_key_and_kept_in_the_address(visit, kitchen):
    page = visit(kitchen)
    heading, paths = page.locator("#turn"), page.locator(".paths")
    expect(heading).to_have_text("Turn 4 of 4")
    page.locator("#transcript .number").nth(2).click()
    expect(paths).to_contain_text("3 → 1 covers man")
    expect(page.locator(".reasons").first).to_contain_text('"he" refers to "man"')
    assert page.locator("#transcript .later .number").all_inner_texts() == ["4"]
    for key, turn in [("ArrowLeft", 2), ("Home", 1), ("ArrowUp", 1), ("ArrowDown", 2)]:
        page.keyboard.press(key)
        expect(heading).to_have_text(f"Turn {turn} of 4")
    assert page.url.endswith("#dialogue=007&turn=2")
    page.reload()
    expect(heading).to_have_text("Turn 2 of 4")
    page.keyboard.press("]")
    expect(paths).to_contain_text("none, as no reply is given")
    page.go_back()
    expect(heading).to_have_text("Turn 4 of 4")


@pytest.mark.parametrize(
    ("place", "notice"),
    [
        ("dialogue=<b>gone&turn=2", "This page has no dialogue “<b>gone”. It shows “007” instead."),
        ("dialogue=007&turn=5", "“007” has no turn “5”. It has 4 turns."),
        ("turn=0", "“007” has no turn “0”. It has 4 turns."),
        (
            "sort=x&mistake=constructor",
            "This page has no mistake “constructor”. This page has no sort “x”.",
        ),
    ],
)
def test_a_link_to_what_the_page_lacks_says_so(visit, kitchen, place, notice):
    page = visit(kitchen, place)
    expect(page.locator("#notice")).to_have_text(notice)
    expect(page.locator("#list a")).to_have_count(2)
    expect(page.locator("#turn")).to_have_text("Turn 4 of 4")
    page.keyboard.press("Home")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_turn_is_reached_by_its_number(visit, long_chat):
    page = visit(long_chat)
    page.keyboard.type("g250\n")
    expect(page.locator("#transcript [aria-current] .number")).to_have_text("250")
    page.keyboard.type("g601\n")
    expect(page.locator("#notice")).to_contain_text("no turn “601”. It has 600 turns.")
    page.go_back()
    expect(page.locator("#turn")).to_have_text("Turn 600 of 600")


@pytest.mark.parametrize("semantics", ["compositional", "global", "full"])
def test_each_turn_draws_the_graph_that_the_python_api_gives(visit, tmp_path, semantics):
    settings = turnpath.GraphSettings(resolver="rules", semantics=semantics, global_threshold=0.8)
    turns = [*STORED_DIALOGUE, ("Any music?", "The lamp hums."), ("Is the cup full?", None)]
    for name, rows in tables_of(entry(turns), settings=settings).items():
        write_shard(tmp_path / "t", name, shard_name("test", 0), rows, {"semantics": semantics})
    explain(tmp_path / "page.html", tmp_path / "t")
    page, tables = visit(tmp_path / "page.html", "turn=1"), turnpath.open_tables(tmp_path / "t")
    for turn in range(1, 7):
        graph = tables.graph("V", turn)
        assert drawn(page, "earlier") + drawn(page, "asked") == [edge[:2] for edge in graph.edges]
        path = graph.paths[0] if graph.paths else []
        assert drawn(page, "true") == sorted(pairwise(path))
        page.keyboard.press("ArrowRight")
    assert len(graph.edges) > 4


@pytest.mark.parametrize(
    ("coverage", "expected"),
    [
        ("weighted", ["True path", "3 → 1 covers ferret", "By the paper's count", "3 nothing in"]),
        ("count", ["True path", "3 nothing in", "By weight", "3 → 1 covers ferret"]),
    ],
)
def test_the_paths_of_both_rules_are_shown(visit, tmp_path, coverage, expected):
    settings = turnpath.GraphSettings(resolver="rules", coverage=coverage)
    turns = [("I adopted a ferret.", "Lovely."), ("It rains.", "Yes."), ("Who bites?", "A ferret.")]
    for name, rows in tables_of(entry(turns), settings=settings).items():
        write_shard(tmp_path / "t", name, shard_name("test", 0), rows, {"coverage": coverage})
    explain(tmp_path / "page.html", tmp_path / "t")
    expect(visit(tmp_path / "page.html").locator(".paths > *")).to_contain_text(expected)


def test_pointing_lights_up_the_words_behind(visit, kitchen):
    page = visit(kitchen)
    page.locator(".edges li", has_text="couch ≈ sofa").hover()
    assert lit(page) == ["sofa", "couch"]
    page.locator("#transcript .word", has_text="cup").last.hover()
    assert lit(page) == ["cup", "cup"]
    page.locator("[data-turn='3'] [data-refers]").first.hover()
    assert lit(page) == ["man", "heman"]
    expect(page.locator("#peek")).to_have_text("“he” refers to “man” in turn 1")
    page.locator(".arcs .label", has_text="couch").hover()
    assert lit(page) == ["sofa", "couch"]
    page.locator("h1").hover()
    assert lit(page) == []


def test_tab_reaches_the_chosen_turns_words(visit, kitchen):
    page = visit(kitchen)
    page.locator("#list a").first.focus()
    page.keyboard.press("Tab")
    assert lit(page) == ["man", "heman"]


def test_a_long_chat_draws_its_strongest_edges_and_shows_far_words(visit, long_chat):
    page = visit(long_chat)
    assert len(drawn(page, "asked")) == 6 and not drawn(page, "earlier")
    expect(page.locator("#graph")).to_contain_text("6 of this turn's 65 edges")
    assert page.evaluate("document.documentElement.scrollHeight") == page.viewport_size["height"]
    expect(page.locator("#transcript [aria-current]")).to_be_in_viewport()
    expect(page.locator("#transcript [aria-current] .speaker")).to_have_text("Ben")
    page.locator(".edges li").first.hover()
    expect(page.locator("#peek li")).to_have_text("1Ana I bought a violin.")
    page.locator(".overview .bar").first.click()
    expect(page.locator("#turn")).to_have_text("Turn 1 of 600")
    expect(page.locator("#transcript [aria-current]")).to_be_in_viewport()


def test_long_messages_fold_and_nothing_is_wider_than_a_phone(visit, page, long_chat):
    page.set_viewport_size(PHONE)
    visit(long_chat)
    long = page.locator("#transcript [data-turn='599']")
    expect(long).not_to_contain_text("Goodbye")
    long.locator(".fold").click()
    expect(long).to_contain_text("Goodbye")
    expect(page.locator("#turn")).to_have_text("Turn 600 of 600")
    for pane in ("html", "#transcript", "#inspector", "#graph"):
        assert page.locator(pane).evaluate("pane => pane.scrollWidth <= pane.clientWidth"), pane


def test_search_finds_dialogues_and_their_turns(visit, kitchen):
    page = visit(kitchen)
    page.keyboard.press("/")
    page.keyboard.type("THE  cup")
    assert page.locator("#list b").all_inner_texts() == ["007"]
    page.fill("#search", "cup")
    assert page.locator("#transcript .found .number").all_inner_texts() == ["3", "4"]
    assert page.locator("#transcript mark").all_inner_texts() == ["cup", "cup"]
    for key, turn, count in [("Enter", 3, 1), ("Enter", 4, 2), ("Shift+Enter", 3, 1)]:
        page.keyboard.press(key)
        assert page.url.endswith(f"#dialogue=007&turn={turn}&search=cup")
        expect(page.locator("#matches")).to_have_text(f"{count} of 2 matches")
    page.fill("#search", "zebra")
    expect(page.locator(".controls")).to_contain_text("0 of 2 dialogues")


def test_a_match_is_unfolded_and_lit_until_the_search_is_cleared(visit, long_chat):
    page = visit(long_chat, "turn=5")
    page.fill("#search", "IT isn 't late (c+")
    marks = page.locator("#transcript mark")
    assert "".join(marks.all_text_contents()) == "it isn\u2019t late (c+"
    expect(marks.last).to_be_in_viewport()
    expect(page.locator("#matches")).to_have_text("1 of 1 match")
    page.fill("#search", "")
    expect(marks).to_have_count(0)
    expect(page.locator("#transcript [aria-current]")).to_contain_text("more characters")


def test_clearing_and_sorting_keep_the_place_and_back_undoes_a_search(visit, kitchen):
    page = visit(kitchen, "dialogue=b&turn=2")
    page.select_option("#sort", label="Most turns")
    assert page.url.endswith("#dialogue=b&turn=2&sort=-turns")
    page.keyboard.type("/couch")
    assert page.url.endswith("#dialogue=007&turn=4&search=couch&sort=-turns")
    page.go_back()
    expect(page.locator("#title")).to_have_text("b")
    expect(page.locator("#turn")).to_have_text("Turn 2 of 3")
    page.fill("#search", "b")
    page.keyboard.press("Backspace")
    assert "#dialogue=b&" in page.url and "search" not in page.url


@pytest.fixture(scope="module")
def shopping(tmp_path_factory):
    """The page of a chat whose last turn has code, and a path through all its 15 turns."""
    folder = tmp_path_factory.mktemp("shopping")
    goods = "violin tractor banana hammer carpet passport telescope sandwich umbrella mattress"
    goods = [*goods.split(), "dictionary", "helicopter", "shampoo", "cactus"]
    turns = [(f"Does the washing machine cost more than the {one}?", "No.") for one in goods]
    turns[0] = ("Does the old Norwegian lighthouse keeper have a washing machine?", "A violin.")
    code = "Run `ls`, and don`t:\n```\nprint(1)\n```\nThe " + ", the ".join(goods) + "."
    turns += [("And the old Norwegian lighthouse keeper, or the washing machine?", code)]
    settings = turnpath.GraphSettings(resolver="rules", coverage="count")
    for name, rows in tables_of(entry(turns), settings=settings).items():
        write_shard(folder / "t", name, shard_name("test", 0), rows, {"coverage": "count"})
    explain(folder / "page.html", folder / "t")
    return folder / "page.html"


def test_code_is_in_a_fixed_font(visit, shopping):
    code = visit(shopping).locator("#transcript code")
    assert code.all_text_contents() == ["`ls`", "```\nprint(1)\n```\n"]
    expect(code.last).to_have_css("font-family", re.compile("monospace"))


def test_a_long_path_leaves_the_turn_and_its_strongest_edge_on_a_phone(visit, page, shopping):
    page.set_viewport_size(PHONE)
    visit(shopping)
    assert page.locator(".edges li").first.get_attribute("data-edge") == "15,1"
    for part in (".chosen", "[data-turn='1']", ".asked[data-edge='15,1']"):
        expect(page.locator(f".arcs {part}")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#graph")).to_contain_text("8 of 14 path steps")


def test_on_a_phone_a_link_opens_below_the_list(visit, page, kitchen):
    page.set_viewport_size(PHONE)
    expect(visit(kitchen, "dialogue=007").locator(".arcs .chosen")).to_be_in_viewport()


@pytest.mark.parametrize("width", [375, 1280])
def test_no_line_crosses_a_label(visit, page, shopping, width):
    page.set_viewport_size({"width": width, "height": 800})
    for turn in (3, 9, 15):
        expect(visit(shopping, f"turn={turn}").locator("#turn")).to_contain_text(f"Turn {turn} ")
        labels = page.locator(".arcs .label").all_text_contents()
        assert len(labels) > 1 and all(labels) and page.evaluate(CROSSED_LABELS) == []


def test_the_page_works_in_firefox(tmp_path, shopping):
    with firefox_tab(tmp_path) as tab:
        tab.visit(shopping.as_uri())
        assert len(tab.texts(".arcs .label")) == 6 and tab.evaluate(CROSSED_LABELS) == []
        tab.press("g", "8", ENTER)
        assert tab.texts("#turn") == ["Turn 8 of 15"]
        tab.press("/", *"keeper", SHIFT + ENTER)
        assert tab.texts("#matches, #turn") == ["1 of 2 matches", "Turn 1 of 15"]
        assert tab.texts("#transcript mark") == ["keeper"] * 2
        assert tab.errors == []


def test_users_text_stays_text(visit, tmp_path):
    dialogue = entry([(MARKUP, MARKUP), (MARKUP, MARKUP)], MARKUP) | {"caption": MARKUP}
    file = write_dialogues(tmp_path / "<img src=x>.json", dialogue, entry([("Hi?", "Hi.")]))
    explain(tmp_path / "page.html", file)
    page = visit(tmp_path / "page.html")
    page.keyboard.press("ArrowLeft")
    page.reload()
    assert page.locator("#transcript .said").all_text_contents() == [MARKUP] * 5
    assert page.text_content("#title") == page.text_content("#list b") == MARKUP
    assert page.text_content("h1") == "Turnpath <img src=x>"
    assert page.locator("script").count() == 2 and page.locator("img").count() == 0


def test_the_legend_has_every_sign(visit, kitchen):
    page = visit(kitchen)
    page.get_by_role("button", name="Legend").click()
    signs = set(re.findall(r"[^\x00-\x7f]", page.locator("main").inner_text()))
    assert "≈" in signs and signs <= set(page.locator("#legend").inner_text())


def test_the_readme_picture_still_tells_its_story(visit, tmp_path):
    explain(tmp_path / "page.html", ROOT / "data/sample/chat.json")
    page = visit(tmp_path / "page.html")
    assert drawn(page, "asked") == drawn(page, "true") == [(6, 1)]
    first = page.locator("ol.relevant > li").first
    expect(first).to_contain_text(re.compile('Turn 1.*"she" refers to "sister"'))


def test_a_side_question_is_shown_with_the_messages_alone(visit, tmp_path):
    questions = [
        "Is the violin old?",
        {"question": "Who has a violin?", "answer": "Ana, a violin."},
    ]
    record = {"messages": ["I bought a violin.", "It rains."], "questions": questions}
    (tmp_path / "chat.json").write_text(json.dumps(record))
    explain(tmp_path / "page.html", tmp_path / "chat.json")
    page = visit(tmp_path / "page.html")
    expect(page.locator("#turn")).to_have_text("Turn 4 of 4")
    assert page.locator("#transcript .later .number").all_inner_texts() == ["3"]
    assert page.locator("#transcript .speaker").all_inner_texts() == ["Side Q", "Side Q", "A"]
    nodes = page.locator(".arcs g.node").evaluate_all("all => all.map(node => node.dataset.turn)")
    assert (nodes, drawn(page, "asked"), drawn(page, "earlier")) == (["1", "2", "4"], [(4, 1)], [])
    expect(page.locator(".reasons").first).to_contain_text("violin")
