"""Folders of features -> a list of each one's files, with their widths, digests and faults."""

from dataclasses import asdict

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import write_json
from pdc.data.features import FeatureFile, list_folder
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts


def run(job: Job) -> None:
    folders, files = job.params.feature_folders(job.corpus_name), list[FeatureFile]()
    # DVC warns of an empty folder.
    write_json(job.pdc.features / "_keys.json", sorted(folders))
    for key in folders:
        listing = list_folder(folders[key])
        if not listing:
            raise TurnpathError(
                f"{folders[key]}: has no <video>.npy file. Name the folder that holds them in "
                f"{job.corpus_name}.features.{key}."
            )
        write_json(job.pdc.features / f"{key}.json", {v: asdict(f) for v, f in listing.items()})
        files += listing.values()
    report_counts({"feature_files": len(files), "faulty_files": sum(bool(f.fault) for f in files)})
