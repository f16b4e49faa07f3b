"""A worker's side of the `features` stage."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pdc.video.extraction import FeatureFolder, extract


def encode_shard(
    shard: str, shards: Mapping[str, Mapping[str, Path]], store: FeatureFolder
) -> tuple[Counter[str], list[str]]:
    """Encode a shard's files, which are named by their checksums. Give its counts and faults."""
    checksums = {path: checksum for checksum, path in shards[shard].items()}
    outcome = extract(store, shards[shard], checksums.__getitem__)
    return outcome.counts, outcome.faults
