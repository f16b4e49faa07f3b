"""A corpus's video files -> their picture and sound features, with a task for each shard."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from dialogcore.errors import TurnpathError, first_few
from dialogcore.storage.files import publish_folder, scratch_folder
from pdc.video.extraction import FeatureFolder, require_no_faults
from pdc.video.files import require_video_extra, videos_by_id
from pdc.video.settings import STREAMS
from turnpath.flows.corpora.description import WithFeatures
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_named_shards
from turnpath.flows.stages.pdc.features_shard import encode_shard
from turnpath.flows.stages.pdc.inputs import video_ids
from turnpath.flows.workspace import layout

_SHARD_VIDEOS, _LEAST_SHARDS = 50, 8
# One shard's videos with fewer bytes are encoded before workers would have started.
_SMALL_BYTES = 1_000_000


def run(job: Job) -> None:
    """Encode new videos. DVC empties a stage's output, so features are also kept by checksum."""
    root = job.corpus_as(WithFeatures).videos
    if not root or not root.is_dir():
        raise TurnpathError(
            f"params.yaml: {job.corpus_name}.videos: {root} is no folder. Name that of the videos."
        )
    found, wanted = videos_by_id([root]), sorted(set(video_ids(job, job.corpus.files)))
    if missing := [name for name in wanted if name not in found]:
        raise TurnpathError(
            f"{root}: has no video for {first_few(missing)}. Add a file that is named as the "
            f"dialogue is, such as {missing[0]}.mp4, or remove the dialogue."
        )
    listed = json.loads(layout.video_digests(job.corpus_name).read_bytes())
    checksums = {name: listed[found[name].relative_to(root).as_posix()] for name in wanted}
    store = FeatureFolder(layout.local_folder() / "features" / _store_name(job), job.params.video)
    waiting = {key: found[name] for name, key in checksums.items() if not store.has(key, key)}
    counts = _encode(job, store, waiting) if waiting else Counter(videos_encoded=0)
    with scratch_folder(layout.LOCAL) as scratch:
        draft = FeatureFolder(scratch / "features", job.params.video)
        draft.record_settings()
        for name, key in checksums.items():
            for stream in STREAMS:
                shutil.copyfile(store.array(key, stream), draft.array(name, stream))
        publish_folder(draft.root, layout.video_features(job.corpus_name))
    unused = len(found) - len(wanted)
    report_counts({"videos_in": len(wanted), "videos_without_a_dialogue": unused, **counts})


def _store_name(job: Job) -> str:
    """Digest just the video code, libraries and settings, as other edits shouldn't cost hours."""
    used = json.loads(layout.fingerprint(job.stage).read_bytes())
    used["code"] = [own for name, own in used["code"].items() if name.startswith("pdc.video")]
    return hashlib.sha256(json.dumps([used, job.params.video.stored()]).encode()).hexdigest()[:16]


def _encode(job: Job, store: FeatureFolder, videos: Mapping[str, Path]) -> Counter[str]:
    from dialogcore.runtime.devices import gpu_count

    require_video_extra()
    keys, counts, faults = list(videos), Counter[str](), list[str]()
    count = min(max(len(keys) // _SHARD_VIDEOS, _LEAST_SHARDS), len(keys))
    shards = {f"{n:05d}": {key: videos[key] for key in keys[n::count]} for n in range(count)}
    size = sum(path.stat().st_size for path in videos.values())
    is_small = size < _SMALL_BYTES and len(videos) <= _SHARD_VIDEOS
    encode = partial(encode_shard, shards=shards, store=store)
    with work_folder(job, (store, keys), []) as work:
        # Decoding takes a core, so one worker would leave its GPU mostly idle.
        done = run_named_shards(encode, [*shards], work, is_small, gpu_count(), workers_per_gpu=4)
        for own, bad in done:
            counts.update(own)
            faults += bad
    require_no_faults(faults, "The other videos' features are kept for the next `dvc repro`.")
    return counts
