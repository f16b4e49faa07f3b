"""The registries of edge rules, path rules, decoders, rankers, readers and kinds of corpus.

Turnpath's own entries stand in them as "module:attribute", and are imported on first use. Users add
theirs with `turnpath.register`. Tables and models store only names, so they never cause an import.
"""

import json
import os
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from dialogcore.errors import TurnpathError, suggest

ENTRY_POINTS = "turnpath.plugins"
VARIABLE = "TURNPATH_PLUGINS"
"""Hands the loaded modules and their folders to worker processes, also on Ray."""
_LOAD_IT = "name its module in --plugin or in `plugins` of params.yaml, or import it in Python."

Plugin = TypeVar("Plugin", bound=Callable[..., Any])


class Registry:
    """The entries of one kind, by name. `@registry("name")` adds a function or a class."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.own: dict[str, str] = {}
        self.added: dict[str, Any] = {}
        self.modules: dict[str, str] = {}
        """For each of `added`, the module that registered it."""

    def __call__(self, name: str) -> Callable[[Plugin], Plugin]:
        if not isinstance(name, str) or not name.strip():
            raise TurnpathError(f'The {self.kind} needs a name: put ("my_name") after `register`.')

        def add(plugin: Plugin) -> Plugin:
            # A notebook's cell may run again, so the same definition replaces itself.
            if _defined_as(self.added.get(name, plugin)) != _defined_as(plugin) or name in self.own:
                owner = _defined_as(self.added[name]) if name in self.added else "Turnpath"
                raise TurnpathError(f"The {self.kind} '{name}' is taken by {owner}. Rename it.")
            self.added[name], self.modules[name] = plugin, sys._getframe(1).f_globals["__name__"]
            return plugin

        return add

    def add_own(self, **places: str) -> None:
        if taken := sorted(places.keys() & self.added):
            raise TurnpathError(f"The {self.kind} '{taken[0]}' is taken by Turnpath. Rename it.")
        self.own |= places

    def plugins(self) -> dict[str, Any]:
        """Give users' entries, with those of installed packages."""
        _load_handed_on(os.environ.get(VARIABLE))
        _load_installed()
        return self.added

    def __contains__(self, name: object) -> bool:
        return name in self.own or name in self.plugins()

    def __iter__(self) -> Iterator[str]:
        return iter([*self.own, *self.plugins()])

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise TurnpathError(f"The {self.kind} {self.unknown(name)}")
        return pkgutil.resolve_name(self.own[name]) if name in self.own else self.added[name]

    def unknown(self, name: str) -> str:
        """Give the cause and the fix for a name that nothing has registered."""
        return f"'{name}' is not registered. {suggest(name, self)} If it is your own, {_LOAD_IT}"

    def require(self, name: str, model: Path) -> None:
        """Refuse a model that was trained with a plug-in which is not loaded."""
        if name not in self:
            raise TurnpathError(f"{model}: needs the {self.kind} '{name}'. To load it, {_LOAD_IT}")

    def subclass(self, name: str, base: type, *methods: str) -> Any:
        """Give an entry that must be a subclass of `base`, and must define these methods."""
        found = self[name]
        if not (isinstance(found, type) and issubclass(found, base)):
            raise self.refusal(name, f"must be a subclass of {_defined_as(base)}.")
        if missing := [one for one in methods if getattr(found, one) is getattr(base, one)]:
            raise self.refusal(name, f"must define `{missing[0]}`.")
        return found

    def refusal(self, name: str, cause: str) -> TurnpathError:
        """Give the error for a plug-in that breaks its contract."""
        return TurnpathError(f"The {self.kind} '{name}' ({_defined_as(self[name])}) {cause}")


REGISTRIES = EDGE_RULES, PATH_RULES, DECODERS, RANKERS, READERS, CORPORA = tuple(
    map(Registry, ("edge rule", "path rule", "decoder", "ranker", "reader", "kind of corpus"))
)


def load_plugins(modules: Sequence[str], folders: Sequence[Path] = (Path(),)) -> None:
    """Import modules, given by name or as .py files, here and in the workers started later.

    Relative files, and modules that are not installed, are looked for in `folders`.
    """
    places, roots = [], [str(folder.resolve()) for folder in folders]
    for module in modules:
        is_file = module.endswith(".py")
        files = (folder / (module if is_file else f"{module}.py") for folder in folders)
        file = next(filter(Path.is_file, files), None)
        if is_file and not file:
            raise TurnpathError(f"The plug-in {module} is not found from {roots[-1]}.")
        places.append(
            (file.stem, [str(file.parent.resolve()), *roots]) if file else (module, roots)
        )
    os.environ[VARIABLE] = json.dumps(places)
    _load_handed_on(os.environ[VARIABLE])


@cache
def _load_handed_on(places: str | None) -> None:
    for name, folders in json.loads(places or "[]"):
        # At the end, so that no file in those folders can pass for an installed library.
        sys.path += [folder for folder in folders if folder not in sys.path]
        module, file = _import(name), Path(folders[0], f"{name}.py")
        if file.is_file() and file.resolve() != Path(getattr(module, "__file__", "")).resolve():
            raise TurnpathError(f"{file}: has the name of another module. Rename the plug-in.")


@cache
def _load_installed() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        _import(entry.module)


def _import(name: str) -> object:
    try:
        return import_module(name)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" ({f.filename}: line {f.lineno})" for f in frames if f.name == "<module>"]
        cause = error if isinstance(error, TurnpathError) else f"{type(error).__name__}: {error}"
        raise TurnpathError(
            f"The plug-in {name} can't be loaded{''.join(lines[:1])}. {cause}"
        ) from error


@contextmanager
def blaming_plugins() -> Iterator[None]:
    """Turn an exception that came through a plug-in into an error with its name and line."""
    try:
        yield
    except (TurnpathError, MemoryError):
        raise
    except Exception as error:
        known = {_defined_as(p): (r, name) for r in REGISTRIES for name, p in r.added.items()}
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            defined = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}"
            # A method's frame stands for its class.
            if found := known.get(defined) or known.get(defined.rpartition(".")[0]):
                place, cause = f"{frame.f_code.co_filename}: line {line}", type(error).__name__
                raise found[0].refusal(found[1], f"fails at {place}. {cause}: {error}") from error
        raise


def _defined_as(plugin: Any) -> str:
    named = plugin if hasattr(plugin, "__qualname__") else getattr(plugin, "func", type(plugin))
    return f"{named.__module__}.{named.__qualname__}"
