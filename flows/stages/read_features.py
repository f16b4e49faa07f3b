"""One folder of features -> a list of its files, with their widths, digests and faults."""

from dialogcore.errors import TurnpathError
from pdc.data.features import list_folder
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.stages.shared.features import write_listing
from turnpath.flows.workspace.params import load_params


def run(stage: str, key: str) -> None:
    folder = load_params().avsd.features[key]
    listing = list_folder(folder)
    if not listing:
        raise TurnpathError(
            f"{folder}: has no <video>.npy file. Name the folder that holds them in "
            f"avsd.features.{key}."
        )
    write_listing(key, listing)
    faulty = sum(bool(file.fault) for file in listing.values())
    report_counts({"feature_files": len(listing), "faulty_files": faulty})
