"""NOESIS: contexts with their candidates, and finding a task's files by their names."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError, suggest
from turnpath.flows.corpora.description import Shards, WithCandidates

_ROLES = {"train": "train", "dev": "valid", "valid": "valid", "test": "test"}
_FILLERS = {"answers", "responses", "subtask", "scenario", "task", "json", "gz", "tsv"}
_POOL_NAME = re.compile(r"(?!\.).*(pool|candidates).*\.(tsv|csv|txt|json)(\.gz)?")
_PAPERS_TASK = "ubuntu-1"


class Noesis(WithCandidates):
    feeds = ("stm",)

    def read(self, split: str, counts: Counter[str]) -> Shards:
        from dialogcore.readers.noesis import read_examples, to_shards

        return to_shards(read_examples(self.files[split], pooled=bool(self.pool)), split)


def find_noesis(
    folder: Path, written_as: Path, task: str | None = None
) -> tuple[dict[str, Any], list[str]]:
    """The `noesis` section of params.yaml, and what the user should know about it."""
    if not folder.is_dir():
        raise TurnpathError(f"--noesis {folder}: is no folder. Give the folder of the files.")
    examples: dict[str, dict[str, str]] = defaultdict(dict)
    answers: dict[str, dict[str, str]] = defaultdict(dict)
    pools = []
    for path in sorted(folder.iterdir()):
        name = path.name.lower()
        if path.is_file() and _POOL_NAME.fullmatch(name) and not _has_role(name):
            pools.append(path.name)
        elif path.is_file() and name.endswith((".json", ".json.gz", ".tsv")) and name[0] != ".":
            of_task, split = _read_name(name)
            found = (answers if name.endswith(".tsv") else examples)[of_task]
            if split in found and found[split].removesuffix(".gz") != str(written_as / path.stem):
                raise TurnpathError(
                    f"--noesis {folder}: {Path(found[split]).name} and {path.name} are both the "
                    f"{split} split of {of_task}. Move one away."
                )
            if split:
                found.setdefault(split, str(written_as / path.name))
    tasks = sorted(name for name, files in examples.items() if "train" in files)
    task, notes = _choose(tasks, task, folder)
    files = dict(sorted(examples[task].items(), key=lambda item: item[0].startswith("test")))
    tests = [split for split in files if split.startswith("test")]
    known = {split: answers[task][split] for split in tests if split in answers[task]}
    notes += [
        f"{split} will be ranked but not scored: name its answers in noesis.answers."
        for split in tests
        if split not in known
    ]
    if "valid" not in files:
        notes.append("There is no dev file, so STM will hold out some training conversations.")
    section: dict[str, Any] = {
        "files": files,
        "train": "train",
        "valid": "valid" if "valid" in files else None,
        "tests": tests,
        "answers": known,
    }
    if pool := _choose_pool(pools, task, tasks, folder):
        section["pool"] = str(written_as / pool)
        notes.append(f"Test examples will be ranked against the pool of candidates in {pool}.")
    return section, notes


def _has_role(name: str) -> bool:
    return bool(_ROLES.keys() & re.findall(r"[^\W\d_]+", name))


def _choose_pool(pools: list[str], task: str, tasks: list[str], folder: Path) -> str | None:
    """A pool belongs to subtask 2 or, if its name says "pool", to a lone task with no number."""
    if "2" not in task.split("-"):
        is_lone = len(tasks) == 1 and not re.search(r"\d", task)
        pools = [name for name in pools if is_lone and "pool" in name.lower()]
    if len(pools) > 1:
        raise TurnpathError(
            f"--noesis {folder}: {pools[0]} and {pools[1]} both look like the pool of candidates. "
            "Move one away."
        )
    return next(iter(pools), None)


def _read_name(name: str) -> tuple[str, str | None]:
    """`advising.scenario-1.test.case2.json` is split `test-case2` of task `advising-1`."""
    case = re.search(r"case[\W_]*(\d+)", name)
    words = re.findall(r"[^\W\d_]+|\d+", name.replace(case[0], " ") if case else name)
    role = next((_ROLES[word] for word in words if word in _ROLES), None)
    role = role or ("test" if name.endswith(".tsv") else None)
    task = "-".join(word for word in words if word not in _ROLES and word not in _FILLERS)
    return task or "default", f"test-case{case[1]}" if case and role == "test" else role


def _choose(tasks: list[str], asked: str | None, folder: Path) -> tuple[str, list[str]]:
    if not tasks:
        raise TurnpathError(
            f"--noesis {folder}: has no .json or .json.gz file with 'train' in its name, such as "
            "ubuntu_train_subtask_1.json, so there is nothing to train on."
        )
    if asked and asked.lower() not in tasks:
        raise TurnpathError(f"--noesis-task: {folder} has no '{asked}'. {suggest(asked, tasks)}")
    if asked or len(tasks) == 1:
        return (asked or tasks[0]).lower(), []
    choices = f"{folder} holds {', '.join(tasks)}. Choose with --noesis-task."
    if _PAPERS_TASK not in tasks:
        raise TurnpathError(f"--noesis {choices}")
    return _PAPERS_TASK, [f"Using {_PAPERS_TASK}. {choices}"]
