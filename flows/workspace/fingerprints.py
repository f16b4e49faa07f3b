"""What can change a stage's output unseen by DVC: its code, its libraries and installed models."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dialogcore.plugins import CORPORA, DECODERS, EDGE_RULES, PATH_RULES, RANKERS, READERS
from dialogcore.runtime.code_digest import plugin_digests
from dialogcore.runtime.sources import file_checksums, package_version
from dialogcore.storage.files import write_json
from pdc.graph.declarations import WEIGHTED_PATHS
from pdc.graph.settings import GraphSettings
from pdc.video.files import videos_in
from turnpath.flows.corpora.description import WithFeatures
from turnpath.flows.stages import LOADED_ON_DEMAND, STAGES
from turnpath.flows.stages.declaration import identities
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.code_digest import code_digests
from turnpath.flows.workspace.params import Params

_CALLERS = {
    EDGE_RULES: "pdc.graph.links",
    PATH_RULES: "pdc.model.network",
    DECODERS: "pdc.model.network",
    RANKERS: "stm.model.folder",
    READERS: "dialogcore.readers.dialogue_files",
}
"""A stage uses a plug-in if its code includes the module that calls plug-ins of that kind."""


def write_fingerprints(params: Params) -> None:
    contents: dict[str, Any] = {s: fingerprint(s, params) for s in STAGES.keys() - {"read"}}
    for name, corpus in params.sections.items():
        contents[f"read-{name}"] = fingerprint("read", params, corpus.kind or name)
        if isinstance(corpus, WithFeatures):
            _write_file_digests(name, corpus, params.feature_folders(name))
    for name in params.corpora.graphs:
        settings = params.graph_settings(name)
        write_json(layout.stop_words(name), settings.stop_words)
        write_json(layout.weighted_paths(name), weighted_fingerprint(settings))
    for name, content in contents.items():
        write_json(layout.fingerprint(name), content)


def fingerprint(stage: str, params: Params, kind: str | None = None) -> dict[str, Any]:
    """Give a stage's fingerprint. `read` has one for each `kind` of corpus."""
    spec = STAGES[stage]
    roots = [spec.module, *spec.loads(params)]
    roots += [CORPORA[kind].__module__] if kind in CORPORA.own else []
    code = code_digests(roots, not_loaded=LOADED_ON_DEMAND)
    used = [(r, [name]) for r, name in params.registered_names().values() if _CALLERS[r] in code]
    used += [(READERS, sorted(READERS))] if _CALLERS[READERS] in code else []
    used += [(CORPORA, [kind])] if kind else []
    return {
        "code": code,
        "plugins": [digests for one in used for digests in plugin_digests(*one)],
        # Less a build's label, so that CPU and CUDA builds of torch count as one.
        "packages": {name: str(package_version(name)).split("+")[0] for name in spec.packages},
        "installed": spec.installed(params),
    }


def weighted_fingerprint(settings: GraphSettings) -> dict[str, Any]:
    """Give what a corpus's paths depend on only if they are weighted, and so rank its turns.

    dvc.yaml can't make a dependency follow a default that differs by corpus.
    """
    if not settings.is_weighted:
        return {}
    return {
        "code": code_digests([WEIGHTED_PATHS.module], not_loaded=LOADED_ON_DEMAND),
        "settings": {name: getattr(settings, name) for name in WEIGHTED_PATHS.settings},
        "packages": {name: str(package_version(name)) for name in WEIGHTED_PATHS.packages},
        "installed": identities(*WEIGHTED_PATHS.models(settings)),
    }


def _write_file_digests(name: str, corpus: WithFeatures, keys: Iterable[str]) -> None:
    """Write digests of a corpus's feature folders and videos, as DVC can't depend on a list."""
    digests = dict.fromkeys(keys, "from videos")
    for key, folder in corpus.features.items():
        checksums = file_checksums(folder, sorted(filter(Path.is_file, folder.glob("[!.]*"))))
        digests[key] = hashlib.sha256(repr(checksums).encode()).hexdigest()[:16]
    # DVC doesn't rerun a stage for losing a dependency, as when the videos are taken away.
    write_json(layout.feature_digests(name), digests)
    if root := corpus.videos:
        write_json(layout.video_digests(name), file_checksums(root, videos_in(root)))
