import shutil

import numpy as np
import pytest

from dialogcore.errors import TurnpathError
from dialogcore.readers.options import ReadOptions
from tests.support import ROOT, SAMPLE, run, write_chats
from tests.workspaces import edit
from turnpath.flows.corpora.noesis import find_noesis
from turnpath.flows.workspace.data_flags import DataFlags, find_corpora
from turnpath.flows.workspace.init import init_workspace, render_params
from turnpath.flows.workspace.params_file import load_params, read_yaml
from turnpath.flows.workspace.upgrade import upgrade_workspace


def test_init_copies_the_one_pipeline_and_keeps_users_files(tmp_path):
    (tmp_path / ".gitignore").write_text("notes.txt")
    assert init_workspace(tmp_path, "sample", DataFlags()) == []
    assert (tmp_path / "dvc.yaml").read_bytes() == (ROOT / "dvc.yaml").read_bytes()
    assert (tmp_path / ".gitignore").read_text().startswith("notes.txt\n")
    assert "analytics = false" in (tmp_path / ".dvc/config").read_text()
    with pytest.raises(TurnpathError, match="already exists"):
        init_workspace(tmp_path, "sample", DataFlags())

    edit(tmp_path / "params.yaml", "videos: .*", "videos: null")
    assert "turnpath upgrade" in run("dvc", "repro", cwd=tmp_path, fails=True).stderr
    (tmp_path / "params.yaml").write_text(render_params("sample", {}))
    run("turnpath", "upgrade", cwd=tmp_path)
    assert run("dvc", "repro", cwd=tmp_path).stdout.count("Running stage") == 1


def test_without_a_training_file_it_trains_on_validation_and_says_so(tmp_path):
    data = tmp_path / "my data"
    shutil.copytree(SAMPLE, data, ignore=shutil.ignore_patterns("train*", "*multiref*"))
    notes = init_workspace(tmp_path / "w", "cpu", DataFlags(data))
    assert "train on the validation file" in notes[1]
    assert "dstc7 will be answered but not scored" in notes[0]
    avsd = load_params(tmp_path / "w/params.yaml").sections["avsd"]
    assert (avsd.train, avsd.valid, avsd.tests, avsd.references) == ("valid", None, ["dstc7"], {})
    assert avsd.files["valid"] == data / "valid_set4DSTC7-AVSD.json"


def test_features_may_lie_apart_from_the_dialogues(tmp_path):
    for name in ("I3D rgb", "I3D rgb_testset"):
        (tmp_path / "features" / name).mkdir(parents=True)
        np.save(tmp_path / "features" / name / "S0180.npy", np.zeros((2, 8)))
    with pytest.raises(TurnpathError, match="Give the folder that holds the streams' folders"):
        init_workspace(
            tmp_path / "w", "cpu", DataFlags(SAMPLE, features=tmp_path / "features/I3D rgb")
        )
    notes = init_workspace(tmp_path / "w", "cpu", DataFlags(SAMPLE, features=tmp_path / "features"))
    assert notes == ["PDC will read these streams of features: i3d_rgb."]
    found = load_params(tmp_path / "w/params.yaml").sections["avsd"].features
    assert found["i3d_rgb_testset"] == tmp_path / "features/I3D rgb_testset"


def test_videos_add_a_stage_for_a_users_own_corpus(tmp_path):
    chats = [write_chats(tmp_path / "shop.jsonl", range(10))]
    flags = DataFlags(dialogues=chats, videos=SAMPLE / "videos")
    assert "picture and sound of 210 videos" in " ".join(
        init_workspace(tmp_path / "w", "cpu", flags)
    )
    assert "turnpath stage features shop" in (tmp_path / "w/dvc.yaml").read_text()
    assert list(load_params(tmp_path / "w/params.yaml").feature_folders("shop")) == [
        "picture",
        "sound",
    ]
    with pytest.raises(TurnpathError, match="has no video file"):
        init_workspace(tmp_path / "x", "cpu", DataFlags(dialogues=chats, videos=tmp_path / "w"))
    with pytest.raises(TurnpathError, match="Add --avsd FOLDER or --dialogues"):
        DataFlags(videos=SAMPLE / "videos")


@pytest.mark.parametrize(
    ("folder", "message"), [(None, "Add --avsd"), (".", "nothing to train on"), ("x", "no folder")]
)
def test_init_refuses_before_it_writes(tmp_path, folder, message):
    with pytest.raises(TurnpathError, match=message):
        init_workspace(tmp_path / "w", "cpu", DataFlags(folder and tmp_path / folder))
    assert not (tmp_path / "w").exists()


def folder_of(path, names):
    for name in names.split():
        (path / name).touch()
    return path


def test_a_workspace_with_only_noesis_files_under_their_official_names(tmp_path):
    names = " ".join(
        f"ubuntu_{role}_subtask_{task}.{'tsv' if role == 'responses' else 'json'}"
        for role in ("train", "dev", "test", "responses")
        for task in (1, 4)
    )
    (note,) = init_workspace(tmp_path / "w", "paper", DataFlags(noesis=folder_of(tmp_path, names)))
    assert "Using ubuntu-1" in note
    params = load_params(tmp_path / "w/params.yaml")
    assert (params.corpora.turns, params.corpora.pdc) == (["noesis"], [])
    assert params.sections["noesis"].files["valid"].name == "ubuntu_dev_subtask_1.json"
    assert params.sections["noesis"].answers == {
        "test": tmp_path / "ubuntu_responses_subtask_1.tsv"
    }


def test_advising_has_two_test_sets_and_a_choice_of_tasks(tmp_path):
    names = (
        "advising.scenario-1.train.json.gz advising.scenario-3.train.json "
        "advising.scenario-1.test.case1.json Advising.scenario-1.test.case2.json "
        "advising_responses_subtask_1_case_1.tsv"
    )
    with pytest.raises(TurnpathError, match=r"advising-1, advising-3\. Choose with --noesis-task"):
        find_noesis(folder_of(tmp_path, names), tmp_path)
    section, notes = find_noesis(tmp_path, tmp_path, "Advising-1")
    assert sorted(section["tests"]) == ["test-case1", "test-case2"]
    assert (list(section["answers"]), section["valid"]) == (["test-case1"], None)
    assert "test-case2 will be ranked but not scored" in notes[0]


def test_a_preset_says_that_it_replaces_a_files_negatives(tmp_path):
    (note,) = init_workspace(tmp_path, "cpu", DataFlags(noesis=SAMPLE.with_name("noesis")))
    assert "not on the training file's own" in note


def corpora_of(folder, names, **flags):
    files = [write_chats(folder / name, range(10)) for name in names.split()]
    return find_corpora(DataFlags(dialogues=files, **flags), folder).sections


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("My-Chats.jsonl", {"my_chats": "train valid test"}),
        ("train-00000-of-00001-b4.jsonl test-00000-of-00001-c7.jsonl", {"set": "train test"}),
        ("set_train1.jsonl set_test1.jsonl", {"set_1": "train test"}),
        ("a/train.jsonl b/test.jsonl", {"a": "train test"}),
        ("a/train.jsonl a/test.jsonl b/train.jsonl", {"a": "train test", "b": "train valid test"}),
        ("train/part.jsonl dev/part.jsonl test/part.jsonl", {"part": "train valid test"}),
        ("test.jsonl", {"set": "train valid test"}),
        ("train.jsonl dev.jsonl TEST.jsonl", {"set": "train valid test"}),
        (
            "faq_train.jsonl faq_test.jsonl pdc.jsonl",
            {"faq": "train test", "pdc_corpus": "train valid test"},
        ),
    ],
)
def test_files_form_corpora_by_their_names(tmp_path, names, expected):
    (tmp_path / "set").mkdir()
    sections = corpora_of(tmp_path / "set", names)
    assert {name: " ".join(s["files"]) for name, s in sections.items()} == expected
    for section in sections.values():
        assert bool(section["shares"]) == (len(set(section["files"].values())) == 1)
        assert (section["valid"] is None) == (len(section["files"]) == 2)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a_valid.jsonl a_test.jsonl", "no training file"),
        ("chats.jsonl other_test.jsonl", "no training file"),
        ("a_dev.jsonl a_valid.jsonl", "the same split"),
        ("a-b.jsonl a_b.jsonl", "both be the corpus 'a_b'"),
    ],
)
def test_ambiguous_files_are_refused(tmp_path, names, message):
    with pytest.raises(TurnpathError, match=message):
        corpora_of(tmp_path, names)


def test_the_flags_that_name_fields_become_params(tmp_path):
    rows = "".join(f"{n},Q,Is item {n} in stock?\n{n},R,It is.\n" for n in range(5))
    (tmp_path / "desk.csv").write_text(f"ticket,side,body\n{rows}")
    with pytest.raises(TurnpathError, match=r"ticket, side, body.*--text-field"):
        init_workspace(tmp_path / "w", "cpu", DataFlags(dialogues=[tmp_path / "desk.csv"]))
    reading = ReadOptions("ticket", "body", "side", asking_roles=("Q",), answering_roles=("R",))
    flags = DataFlags(dialogues=[tmp_path / "desk.csv"], reading=reading)
    assert "3 in train, 1 in valid, 1 in test" in init_workspace(tmp_path / "w", "cpu", flags)[0]
    params = load_params(tmp_path / "w/params.yaml")
    assert params.sections["desk"].reading == reading
    assert params.pdc.training.dialogues_per_batch == 2


def test_params_hold_only_the_sections_in_use_until_an_upgrade_adds_others(tmp_path, monkeypatch):
    def sections(name):
        return " ".join(list(read_yaml(tmp_path / name / "params.yaml"))[3:])

    init_workspace(tmp_path / "ranking", "cpu", DataFlags(noesis=SAMPLE.with_name("noesis")))
    assert sections("ranking") == "noesis graph stm"
    chats = [write_chats(tmp_path / "shop.jsonl", range(10))]
    init_workspace(tmp_path / "chats", "cpu", DataFlags(dialogues=chats))
    assert sections("chats") == "shop graph pdc stm"
    monkeypatch.chdir(tmp_path / "chats")
    assert upgrade_workspace() == ["The workspace is up to date."]
    edit(tmp_path / "chats/params.yaml", "videos: null", "videos: clips")
    upgrade_workspace()
    assert read_yaml(tmp_path / "chats/params.yaml")["video"]["frame_size"] == 224
