"""Digests of the code that a module runs, which comments, docstrings and layout don't change."""

import ast
import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[3]
_COVERED = (
    "dialogcore",
    "pdc",
    "stm",
    "turnpath.flows.stages",
    "turnpath.flows.corpora",
)
_DECLARATIONS = ("declaration", "corpus", "graphs", "pdc", "stm")
# These decide when and where a stage runs, and what it prints, but never what it writes.
_LEFT_OUT = {
    *("turnpath.flows.stages", "turnpath.flows.corpora", "turnpath.flows.corpora.description"),
    *(f"turnpath.flows.stages.{name}" for name in _DECLARATIONS),
    *(f"dialogcore.runtime.{name}" for name in ("blame", "progress", "start_up", "workers")),
    "dialogcore.errors",
    "dialogcore.runtime.resume",
}


@dataclass(frozen=True)
class _Module:
    digest: str
    imports: list[str]
    """At any depth, so that an import inside a function counts."""
    strings: list[str]
    """Any of them may name a module that is loaded by that name."""


def code_digests(roots: Collection[str], not_loaded: Collection[str] = ()) -> dict[str, str]:
    """Give a digest for each Turnpath module that the roots import, or name in a string.

    `not_loaded` lists modules that may be named so, but that the caller is sure not to load.
    """
    digests: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        name = waiting.pop()
        if name not in digests and (name in roots or is_covered(name)) and (module := _read(name)):
            digests[name] = module.digest
            waiting += [name.rpartition(".")[0], *module.imports]
            waiting += [text for text in module.strings if text not in not_loaded]
    return dict(sorted(digests.items()))


def is_covered(module: str) -> bool:
    inside = any(f"{module}.".startswith(f"{package}.") for package in _COVERED)
    return inside and module not in _LEFT_OUT


@cache
def _read(module: str) -> _Module | None:
    base = _ROOT.joinpath(*module.split("."))
    path = next(filter(Path.is_file, (base.with_suffix(".py"), base / "__init__.py")), None)
    if path is None:
        return None
    code = _analyse(path.read_bytes())
    # A module's data, such as fitted weights, has the module's stem.
    files = sorted(set(path.parent.glob(f"{path.stem}.*")) - {path})
    digest = hashlib.sha256(b"".join([code.digest.encode(), *map(Path.read_bytes, files)]))
    return replace(code, digest=digest.hexdigest()[:16])


@cache
def _analyse(source: bytes) -> _Module:
    """Digest the syntax tree in prefix order. `ast.dump` would differ between Python versions."""
    parts: list[object] = []
    imports, strings = list[str](), list[str]()

    def visit(node: object) -> None:
        if not isinstance(node, ast.AST):
            parts.append([node])
            return
        parts.append(type(node).__name__)
        if isinstance(node, ast.Import):
            imports.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            imports.extend([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
        elif isinstance(node, ast.Constant) and _is_dotted_name(node.value):
            strings.append(str(node.value))
        for field in node._fields:
            value = getattr(node, field, None)
            # Later versions add fields, which are empty in code that earlier ones can run.
            if isinstance(value, list):
                if children := [child for child in value if not _is_docstring(child)]:
                    parts.extend((field, len(children)))
                    for child in children:
                        visit(child)
            elif value is not None and field != "ctx":
                parts.append(field)
                visit(value)

    visit(ast.parse(source))
    return _Module(hashlib.sha256(repr(parts).encode()).hexdigest(), imports, strings)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_dotted_name(value: object) -> bool:
    return isinstance(value, str) and "." in value and all(map(str.isidentifier, value.split(".")))
