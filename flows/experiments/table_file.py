"""A user's own table: rows of params in a YAML file. A fault is refused with its line."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, get_args

from dialogcore.errors import TurnpathError, suggest
from turnpath.flows.experiments.description import Measures, Row, Table
from turnpath.flows.experiments.row_params import changed_params, dotted_values, relocated
from turnpath.flows.experiments.tables import TABLES
from turnpath.flows.workspace.params_file import RESERVED_NAMES, parse_params, read_yaml

MAX_BYTES, MAX_ROWS = 2**20, 200
_TABLE_KEYS = ("extends", "measures", "against", "params", "rows")
_ROW_KEYS = ("title", "members")
# It becomes part of paths, of a git reference and of a command.
_ROW_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
# The other keys of `corpora` and of a corpus's section would change what the rows are scored on.
_FREE_DATA_KEYS = ("graphs", "reranker", "features", "shortlist")


class _Entry(NamedTuple):
    key: str
    value: Any
    line: int


@dataclass
class TableFile:
    path: Path
    workspace: Any
    """The content of params.yaml."""

    def __post_init__(self) -> None:
        self._params = parse_params(self.workspace)
        self._known = dotted_values(self._params)
        data = ("format_version", "corpora", *self._params.sections)
        self._settable = [
            key
            for key in self._known
            if key.split(".")[0] not in data or key.split(".")[-1] in _FREE_DATA_KEYS
        ]

    def name(self) -> str:
        """Give the name of its folders in results/ and models/, which no other may have."""
        name = "-".join(re.findall(r"[^\W_]+(?:_[^\W_]+)*", self.path.stem.lower()))[:64]
        if not name or name in {*TABLES, *RESERVED_NAMES, *self._params.sections}:
            raise TurnpathError(
                f"{self.path}: the file's name is the table's, and this one is taken by a corpus, "
                "a model or a built-in table, or has no letter. Rename the file."
            )
        return name

    def read(self) -> Table:
        """Give the table, whose rows have valid params."""
        whole = self._load()
        given = {entry.key: entry for entry in self._entries(whole)}
        for key, entry in given.items():
            if key not in _TABLE_KEYS:
                self._refuse(entry, f"unknown key. {suggest(key, _TABLE_KEYS)}")
        common, listed = (given.get(key, _Entry(key, None, 1)) for key in ("params", "rows"))
        base = TABLES[self._choice(given["extends"], TABLES)] if "extends" in given else None
        shared, entries = self._changes(list(self._entries(common))), list(self._entries(listed))
        rows, changes = dict(base.rows if base else {}), {}
        if not 0 < len(rows) + len(entries) <= MAX_ROWS:
            self._refuse(listed, f"must have from 1 to {MAX_ROWS} rows, each under its name.")
        for entry in entries:
            rows[entry.key], changes[entry.key] = self._row(entry, rows)

        sections = {key.split(".")[0] for own in (shared, *changes.values()) for key in own}
        measures: Any = "rankings" if sections & {"pdc", "stm"} == {"stm"} else "answers"
        table = base or Table(measures, {}, rows, against=next(iter(rows)))
        table = replace(table, rows=rows, method=table.method | _values(shared))
        if "against" in given:
            table = replace(table, against=self._choice(given["against"], rows))
        if "measures" in given:
            measures = self._choice(given["measures"], get_args(Measures))
            table = replace(table, measures=measures)
        # Of a built-in table's rows, one is enough to check `params`.
        for entry in [common._replace(key=next(iter(rows)))] * bool(base) + entries:
            self._check_params(table, entry, shared | changes.get(entry.key, {}))
        for name, row in rows.items():
            needed = "rankings" if row.members else "answers" if row.oracle else table.measures
            if table.measures != needed:
                place = given.get("measures", _Entry("measures", None, 1))
                self._refuse(place, f"must be {needed}, because of the row {name}.")
        return table

    def _load(self) -> _Entry:
        if not self.path.is_file():
            raise TurnpathError(f"{self.path}: not found. Give a YAML file of rows.")
        if self.path.stat().st_size > MAX_BYTES:
            raise TurnpathError(f"{self.path}: is over 1 MiB, too large for a file of rows.")
        return _Entry("top level", read_yaml(self.path), 1)

    def _check_params(self, table: Table, row: _Entry, changes: dict[str, _Entry]) -> None:
        lines = {key: entry.line for key, entry in changes.items()}
        corpus = next(iter(self._params.feeding(table.model)), "")
        content = relocated(self.workspace, row.line, lines)
        changed_params(content, table.changes(row.key, corpus), self.path)

    def _row(self, row: _Entry, earlier: dict[str, Row]) -> tuple[Row, dict[str, _Entry]]:
        if not _ROW_NAME.fullmatch(row.key):
            self._refuse(row, "a name is up to 64 letters, digits, _ and -. Put text in `title`.")
        if row.key.lower() in map(str.lower, earlier):
            self._refuse(row, "the table has a row of this name already. Rename it.")
        entries = list(self._entries(row))
        given = {entry.key: entry for entry in entries if entry.key in _ROW_KEYS}
        changes = self._changes([entry for entry in entries if entry.key not in given], _ROW_KEYS)
        for entry in changes.values():
            if entry.key.endswith(".held_out_share"):
                self._refuse(entry, "would give the rows different data. Put it under `params`.")
        title = given.get("title", row._replace(value=row.key))
        text = " ".join(str(title.value).split())
        if isinstance(title.value, dict | list | None) or not text.isprintable():
            self._refuse(title, "must be text. Put it in quotes.")
        members: tuple[str, ...] = ()
        if listed := given.get("members"):
            trained = [name for name, other in earlier.items() if not other.members]
            names = listed.value if isinstance(listed.value, list) else []
            members = tuple(self._choice(listed._replace(value=name), trained) for name in names)
            if changes or len(set(members)) < 2:
                self._refuse(listed, "must list two or more earlier rows, in a row with no params.")
        return Row(text, _values(changes), members=members), changes

    def _changes(
        self, entries: list[_Entry], other_keys: Collection[str] = ()
    ) -> dict[str, _Entry]:
        """Give the entries by their dotted keys. They may be written nested, too."""
        changes: dict[str, _Entry] = {}
        while entries:
            entry = entries.pop(0)
            if (key := entry.key) in changes:
                self._refuse(entry, f"is also set in line {changes[key].line}. Remove one.")
            if key in self._known:
                if key not in self._settable:
                    self._refuse(entry, "all rows have the same data. Set this in params.yaml.")
                changes[key] = entry
            elif any(known.startswith(f"{key}.") for known in self._known):
                entries[:0] = [e._replace(key=f"{key}.{e.key}") for e in self._entries(entry)]
            else:
                self._refuse(entry, f"unknown param. {self._nearest(key, other_keys)}")
        return changes

    def _nearest(self, key: str, other_keys: Collection[str]) -> str:
        """Suggest a key: the same name in another section, or else a similar one."""
        settable = [*other_keys, *self._settable]
        namesakes = [k for k in settable if k.split(".")[-1] == key.split(".")[-1].lower()]
        return suggest(namesakes[0] if len(namesakes) == 1 else key, namesakes or settable)

    def _entries(self, parent: _Entry) -> Iterator[_Entry]:
        """Give a mapping's entries. One that is left empty has none."""
        if not isinstance(parent.value, dict | None):
            self._refuse(parent, "must hold lines of `key: value`, with a space after each colon.")
        mapping: Any = parent.value or {}
        for key, value in mapping.items():
            # A key that `<<` merged in has no line here.
            line = (mapping.lc.data or {}).get(key, [parent.line - 1])[0] + 1
            yield _Entry(str(key), value, line)

    def _choice(self, entry: _Entry, choices: Collection[str]) -> str:
        typed = "a list or mapping" if isinstance(entry.value, dict | list) else str(entry.value)
        if typed not in choices:
            self._refuse(entry, f"can't be '{typed}'. {suggest(typed, choices)}")
        return typed

    def _refuse(self, entry: _Entry, cause: str) -> NoReturn:
        raise TurnpathError(f"{self.path}: line {entry.line}: {entry.key}: {cause}")


def _values(changes: dict[str, _Entry]) -> dict[str, Any]:
    return {key: entry.value for key, entry in changes.items()}
