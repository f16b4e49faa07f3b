"""Video files through `features`, `answer`, `chat` and `Answerer`, with tiny untrained networks."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import turnpath
from dialogcore.transcripts import Transcript
from pdc.inference.answering import answer_last_questions
from pdc.model.folder import SavedModel, load_model, save_model
from pdc.video.description import Description
from tests.explained import records
from tests.pdc.support import VOCABULARY, random_network
from tests.support import STORED, entry, run, write_dialogues
from tests.video_files import grey, ramp, tone, write_encoders, write_video
from turnpath.api import answering, videos
from turnpath.api.features import write_features
from turnpath.cli.chat import start_chat
from turnpath.cli.commands import app

QUESTIONS = ["Is there a sofa?", "Who is in the kitchen?", "Is the couch red?"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with two videos, their features, and a model that has those features' settings."""
    folder = tmp_path_factory.mktemp("videos")
    settings = write_encoders(folder)
    write_video(folder / "clips/a.MP4", ramp(2), sounds=[{0: tone(2)}])
    write_video(folder / "clips/b.webm", {0: grey(250)})
    write_features([folder / "clips"], folder / "features", settings)
    write_features([folder / "clips"], folder / "slow", replace(settings, sound_rate=1))
    network = random_network(streams={"picture": 40, "sound": 16}, paths="last", last_turns=1)
    graph, training = load_model(STORED / "models/pdc").graph, {"trained_on": "nothing"}
    save_model(
        SavedModel(network, VOCABULARY, graph, training, settings.stored()), folder / "model"
    )
    save_model(SavedModel(network, VOCABULARY, graph, training), folder / "foreign")
    return folder


@pytest.fixture
def described(monkeypatch):
    """The names of the files that were described. tests/pdc/video tests the real describer."""
    names = []

    def describe(video, settings):
        names.append(video.path.name)
        return Description("A man holds a cup.", "")

    monkeypatch.setattr(videos, "describe", describe)
    return names


def invoke(*arguments, typed=None):
    return CliRunner().invoke(app, list(map(str, arguments)), typed, catch_exceptions=False).stdout


def test_a_model_computes_from_a_file_the_features_that_the_command_wrote(made, tmp_path):
    model, dialogues = load_model(made / "model"), [Transcript("a"), Transcript("b")]
    shutil.copytree(made / "clips", tmp_path / "videos")
    written = videos.encode_videos(model, dialogues, videos.VideoSource(made / "features")).features
    for source in (videos.VideoSource(files=made / "clips"), videos.VideoSource(tmp_path)):
        computed = videos.encode_videos(model, dialogues, source).features
        for name in "ab":
            np.testing.assert_equal(dict(computed[name]), dict(written[name]))


def test_answerer_takes_files_in_each_form(made, described, monkeypatch):
    answerer, read = turnpath.load_answerer(made / "model"), {}

    def spy(model, search, videos, tables):
        for row in tables["dialogues"].to_pylist():
            read[row["dialogue_id"]] = len(videos[row["dialogue_id"]]["picture"]), row["caption"]
        return answer_last_questions(model, search, videos, tables)

    monkeypatch.setattr(answering, "answer_last_questions", spy)
    asked = {name: [("wa wb", None)] for name in "ab"}
    answerer.answer(asked, videos=made / "clips", describe=False)
    assert read == {"a": (4, None), "b": (1, None)}
    swapped = {"b": made / "clips/a.MP4", "a": str(made / "clips/b.webm")}
    answerer.answer(asked, videos=swapped, describe=False)
    assert read == {"a": (1, None), "b": (4, None)}
    found = answerer.answer(asked, videos=made / "clips/a.MP4")
    assert read == dict.fromkeys("ab", (4, "A man holds a cup."))
    assert (found["b"].generated_caption, described) == ("A man holds a cup.", ["a.MP4"])


@pytest.mark.parametrize(
    ("model", "key", "place", "message"),
    [
        ("model", "features", "slow", "sound: these .* rate 1, .* but the model's .* rate 2"),
        ("foreign", "features", "features", "but the model's were made by another program"),
        ("foreign", "videos", "clips", r"\(picture, sound\), so they can't be computed"),
        ("model", "videos", "model/config.json", "config.json: is no video"),
    ],
)
def test_features_made_another_way_are_refused(made, model, key, place, message):
    with pytest.raises(turnpath.TurnpathError, match=message):
        turnpath.load_answerer(made / model).answer({"a": [("wa", None)]}, **{key: made / place})


def test_advice_on_missing_features_fits_the_command(made, tmp_path):
    video = shutil.copy(made / "clips/a.MP4", tmp_path / "new.mp4")
    with pytest.raises(
        turnpath.TurnpathError, match=r"with --video alone, or .* without --features"
    ):
        invoke("chat", made / "model", "--video", video, "--features", made / "features")
    answerer = turnpath.load_answerer(made / "model")
    with pytest.raises(turnpath.TurnpathError, match=r"as `videos`, or .* with `no_video`"):
        answerer.answer({"new": [("wa", None)]}, features=made / "features")


def test_explain_takes_and_refuses_the_videos_that_answer_does(made, described, tmp_path):
    file = write_dialogues(tmp_path / "d.json", entry([("Who is there?", "A man.")], "a"))
    command = ("explain", file, "--model", made / "model", "--out")
    printed = invoke(*command, tmp_path / "named.html", "--video", made / "clips")
    invoke("answer", made / "model", file, "--video", made / "clips", "--out", tmp_path / "r.json")
    (answered,) = json.loads((tmp_path / "r.json").read_text())["dialogs"]
    named = records(tmp_path / "named.html")["a"]
    assert named["turns"][0]["prediction"]["answer"] == answered["dialog"][0]["answer"]
    assert named["captions"] == {"generated caption": answered["generated_caption"]}
    assert len(named["frames"]) == 4 and "1  captions generated" in printed
    shutil.copytree(made / "clips", tmp_path / "videos")
    invoke(*command, tmp_path / "stored.html", "--features", made / "features")
    invoke(*command, tmp_path / "computed.html", "--no-description")
    assert records(tmp_path / "computed.html") == records(tmp_path / "stored.html")
    with pytest.raises(turnpath.TurnpathError, match=r"sound: these .* rate 1"):
        invoke(*command, tmp_path / "page.html", "--features", made / "slow")


def test_answer_generates_a_caption_only_where_there_is_none(made, described, tmp_path):
    turns, out = [("Who is there?", "A man.")], tmp_path / "r.json"
    file = write_dialogues(
        tmp_path / "d.json", entry(turns, "a") | {"caption": "wa"}, entry(turns, "b")
    )
    invoke("answer", made / "model", file, "--videos", made / "clips", "--out", out)
    captions = [found.get("generated_caption") for found in json.loads(out.read_text())["dialogs"]]
    assert (captions, described) == ([None, "A man holds a cup."], ["b.webm"])
    write_dialogues(file, entry(turns, "c"))
    with pytest.raises(turnpath.TurnpathError, match="clips: there is no video for c"):
        invoke("answer", made / "model", file, "--videos", made / "clips", "--out", out)


def test_features_names_a_bad_file_after_writing_the_others(made, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    flags = ("--picture-encoder", made / "dino", "--sound-encoder", made / "whisper")
    with pytest.raises(turnpath.TurnpathError, match=r"bad.mp4: is no video.*\n.*are kept"):
        invoke("features", tmp_path / "bad.mp4", made / "clips/b.webm", "--out", tmp_path, *flags)
    assert np.load(tmp_path / "picture/b.npy").shape == (1, 40)


def test_chat_keeps_the_history_and_answers_as_answerer_does(made):
    answerer, history = turnpath.load_answerer(made / "model"), []
    chat = start_chat(made / "model", None, videos.VideoSource(files=made / "clips/a.MP4"))
    search = turnpath.SearchConfig()
    for question in QUESTIONS:
        found = answerer.answer({"a": [*history, (question, None)]}, features=made / "features")[
            "a"
        ]
        asked = chat.ask(question, search, print)
        assert (asked.text, asked.path) == (found.text, found.path)
        history.append((question, found.text))
    assert found.path == [3, 2]
    chat.model.network.config = replace(chat.model.network.config, max_turns=2)
    assert chat.ask("Is the sofa soft?", search, print).path == [4, 3]


def test_chat_shows_a_generated_description_and_each_path(made, described):
    typed = ("\ufeff" + "\r\n\r\n".join(QUESTIONS)).encode()
    lines = invoke(
        "chat", made / "model", "--video", made / "clips/a.MP4", typed=typed
    ).splitlines()
    assert lines[0].startswith("Generated description")
    assert lines[1].endswith(": A man holds a cup.") and lines[2].endswith(": (no speech)")
    assert lines[3::3] == [f"Q{n}: {question}" for n, question in enumerate(QUESTIONS, start=1)]
    assert lines[-1] == "    path: 3 -> 2 (Who is in the kitchen?)"
    own = invoke(
        "chat", made / "model", "--video", made / "clips/b.webm", "--caption", "wa", typed=""
    )
    assert (own, described) == ("", ["a.MP4"])
    assert "they are blank" in invoke("chat", made / "model", typed="Who is there?")


def test_without_the_extra_only_video_files_are_refused(made, tmp_path):
    script = """
import io, sys
sys.modules.update(av=None, PIL=None)
from turnpath.cli import main
sys.stdin = io.StringIO("Who is there?")
for sys.argv[1:] in {}:
    try:
        main()
    except SystemExit as end:
        print("exit:", end.code)
"""
    video, chat = str(made / "clips/a.MP4"), ["chat", str(STORED / "models/pdc")]
    calls = [
        [*chat, "--caption", "A man."],
        [*chat, "--video", video],
        ["features", video, "--out=o"],
    ]
    output = run(sys.executable, "-c", script.format(calls), cwd=tmp_path).stdout
    assert "path: 1 (no earlier turn)\nexit: 0" in output
    assert output.count("pip install 'turnpath[video]'") == 2
