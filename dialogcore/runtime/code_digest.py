"""Digests of the code that a module runs, which comments, docstrings and layout don't change."""

import ast
import hashlib
import re
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from dialogcore.plugins import REGISTRIES, Registry

_DOTTED_NAME = re.compile(r"(\w+(?:\.\w+)+)(:\w+)?")
_OWN_PACKAGES = ("dialogcore", "pdc", "stm", "turnpath")


@dataclass(frozen=True)
class _Code:
    digest: str
    imports: list[str]
    """At any depth, so that an import inside a function counts."""
    strings: list[str]
    """Any of them may name a module that is loaded by that name."""


def module_digests(
    roots: Collection[str],
    folder: Path,
    follows: Callable[[str], bool],
    not_loaded: Collection[str] = (),
    unused: frozenset[str] = frozenset(),
) -> dict[str, str]:
    """Give a digest for each module in `folder` that the roots import, or name in a string.

    `not_loaded` lists modules that may be named so, but that the caller is sure not to load.
    `unused` are definitions of the roots that count only if their module refers to them.
    """
    digests: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        name = waiting.pop()
        if name in digests or not (name in roots or follows(name)):
            continue
        base = folder.joinpath(*name.split("."))
        if path := next(
            filter(Path.is_file, (base / "__init__.py", base.with_suffix(".py"))), None
        ):
            code = _analyse(path.read_bytes(), unused if name in roots else frozenset())
            # A module's data, such as fitted weights, is a JSON file with the module's stem.
            data = path.with_suffix(".json")
            content = code.digest.encode() + (data.read_bytes() if data.is_file() else b"")
            digests[name] = hashlib.sha256(content).hexdigest()[:16]
            package = ".".join(path.parent.relative_to(folder).parts)
            imports = (one for one in code.imports if package or not one.startswith("."))
            waiting += [resolve_name(one, package) for one in imports]
            waiting += filter(None, [name.rpartition(".")[0]])
            waiting += [text for text in code.strings if text not in not_loaded]
    return dict(sorted(digests.items()))


def plugin_digests(registry: Registry, names: Iterable[str]) -> list[dict[str, str]]:
    """Give the digests of each plug-in among these entries, and of the user's code that it runs."""
    return [_plugin_digests(registry, name) for name in names if name not in registry.own]


def _plugin_digests(registry: Registry, name: str) -> dict[str, str]:
    plugin, module = registry[name], sys.modules[registry.modules[name]]
    package, file = module.__name__.partition(".")[0], Path(str(module.__file__))
    folder = file.parents[module.__name__.count(".") + (file.stem == "__init__")]
    is_installed = folder.name in ("site-packages", "dist-packages")

    def follows(imported: str) -> bool:
        top = imported.partition(".")[0]
        return top == package if is_installed else top not in _OWN_PACKAGES

    registered = [one for r in REGISTRIES for one in r.added.values() if one is not plugin]
    # Other plug-ins in the same file don't count.
    unused = frozenset(
        key for key, value in vars(module).items() if any(value is one for one in registered)
    ) - {getattr(plugin, "__name__", "")}
    return module_digests([module.__name__], folder, follows, unused=unused)


@cache
def _analyse(source: bytes, unused: frozenset[str]) -> _Code:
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
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (node.module or "")
            prefix = f"{origin}." if node.module else origin
            imports.extend([origin, *(prefix + alias.name for alias in node.names)])
        elif isinstance(node, ast.Constant) and (named := _DOTTED_NAME.fullmatch(str(node.value))):
            strings.append(named[1])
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

    tree = ast.parse(source)
    unused -= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    tree.body = [node for node in tree.body if getattr(node, "name", None) not in unused]
    visit(tree)
    return _Code(hashlib.sha256(repr(parts).encode()).hexdigest(), imports, strings)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
