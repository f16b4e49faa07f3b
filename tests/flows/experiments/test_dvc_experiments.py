import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from dvc.utils.cli_parse import to_path_overrides
from dvc.utils.hydra import apply_overrides
from hypothesis import example, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tests.support import run
from turnpath.flows.experiments import dvc_experiments
from turnpath.flows.experiments.dvc_experiments import Outputs, run_experiment, set_param_arguments

TEXTS = st.lists(st.sampled_from([*"\\\"' ,:=[]{}$é#1", "${", "null"]), max_size=6).map("".join)


@settings(max_examples=40)
@given(st.lists(TEXTS, min_size=8, max_size=8))
@example(["${oc.env:HOME}", "C:\\my models\\", "a,b", "range(1,3)", "true", "1e-5", "", "\\${x}"])
def test_dvc_writes_the_values_that_it_is_given(tmp_path, texts):
    file = tmp_path / "params.yaml"
    file.write_text("a: {kept: 1, streams: {old: x}, none: {old: x}}")
    values = {f"text{number}": text for number, text in enumerate(texts)}
    values |= {"streams": {"i3d-rgb": texts[0]}, "none": {}, "list": texts[:2], "rate": 1e-5}
    arguments = set_param_arguments({f"a.{key}": value for key, value in values.items()})
    overrides = to_path_overrides(argument.partition("=")[2] for argument in arguments)
    apply_overrides(file, overrides["params.yaml"])
    assert YAML(typ="safe").load(file) == {"a": {"kept": 1, **values}}


STAGE = """
import time
from dialogcore.storage.files import write_json
from turnpath.flows.workspace.layout import time_record
now = str(time.time())
open("out.json", "w").write(now)
write_json(time_record([now.encode()]), {"seconds": 3})
"""


def test_a_time_is_that_of_the_experiment_that_ran_the_stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dvc_experiments, "run_command", lambda title, command: run(*command))
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{who}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{who}_EMAIL", "test@localhost")
    stage = {"cmd": f"'{sys.executable}' work.py", "deps": ["work.py"], "params": ["width"]}
    Path("dvc.yaml").write_text(json.dumps({"stages": {"work": stage | {"outs": ["out.json"]}}}))
    Path("work.py").write_text(STAGE)
    Path("params.yaml").write_text("width: 1\n")
    Path(".dvc").mkdir()
    Path(".dvc/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    Path(".gitignore").write_text("/.turnpath\n/out.json\n/.dvc/tmp\n/.dvc/cache\n/copy.json\n")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(["git", *command], check=True, capture_output=True)

    found = []
    for _ in range(2):
        run_experiment("mine-a.seed1", {"width": 2}, ["work"])
        with closing(Outputs("mine-a.seed1")) as outputs:
            out = Path("out.json")
            found.append((outputs.copy_json(out, Path("copy.json")), outputs.times(out)))
    assert found[0] == found[1]
    assert found[0][1] == {"seconds": 3}
