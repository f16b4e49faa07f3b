"""A workspace in which the whole pipeline has run on the sample, and ways to look at one."""

import json
import os
import re
from contextlib import suppress
from types import SimpleNamespace

import psutil
from filelock import FileLock

from tests.support import ROOT, run

TEST_FILE = "data/sample/avsd/test_set4DSTC7-AVSD.json"

# The sample's shards take a tenth of a second, too little to interrupt one by the clock.
HOLD_THE_LAST_SHARD = """
import os, sys, time

def hold(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("done/part-valid-00000.json"):
        release = os.path.join(os.path.dirname(__file__), "release-" + os.environ["DVC_STAGE"])
        deadline = time.monotonic() + 600
        while not os.path.exists(release) and time.monotonic() < deadline:
            time.sleep(0.1)

sys.addaudithook(hold)
"""


def holding_the_last_shard(folder):
    """Gives the variables under which a graph stage of the sample stops before its last shard."""
    (folder / "sitecustomize.py").write_text(HOLD_THE_LAST_SHARD)
    return {"PYTHONPATH": os.pathsep.join(map(str, [folder, ROOT]))}


def release_the_last_shard(folder, stage):
    (folder / f"release-{stage}").touch()


def has_two_shards(workspace, stage):
    return len(list(workspace.glob(f".turnpath/work/{stage}-*/done/*.json"))) == 2


def descendant(process, *arguments):
    """A process below this one whose command line holds these arguments."""
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if set(arguments) <= set(child.cmdline()) else []
    return found[-1]


def edit(path, old, new):
    text = path.read_text()
    assert re.search(old, text)
    path.write_text(re.sub(old, new, text))


def stages_run(output):
    """Without those that only decide what is stale."""
    names = set(re.findall(r"Running stage '(?:\S+dvc.yaml:)?([\w-]+)", output))
    return {name for name in names if not name.startswith(("fingerprints", "digest-"))}


def own_lines(errors):
    """Without DVC's, about the stage that it stopped and the locks of a killed run.

    Nor the one word of dash, in which DVC runs a stage if SHELL is unset.
    """
    lines = (line for line in errors.splitlines() if line not in ("", "Killed"))
    return [line for line in lines if not line.startswith(("ERROR: ", "WARNING: "))]


def processes_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder)]


def build_once(shared):
    """The first of pytest's workers to ask builds it, since that takes minutes."""
    folder, record = shared / "a workspace", shared / "built.json"
    with FileLock(shared / "built.lock"):
        if not record.exists():
            run("turnpath", "init", folder)
            edit(folder / "params.yaml", r"\bepochs: 12", "epochs: 5")
            # Python then lists every import of every process.
            done = run("turnpath", "run", cwd=folder, PYTHONVERBOSE="1")
            left = [process.pid for process in processes_in(folder)]
            seen = {"output": done.stdout, "imports": done.stderr, "left": left}
            record.write_text(json.dumps(seen))
    return SimpleNamespace(folder=folder, **json.loads(record.read_text()))
