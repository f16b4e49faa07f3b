"""`turnpath answer`: from a dialogue file to a result file."""

from collections import Counter
from pathlib import Path

from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.readers.options import ReadOptions
from dialogcore.storage.files import write_json
from pdc.config import SearchConfig
from pdc.inference.answering import result_entries, result_file
from pdc.model.folder import load_model
from turnpath.api.answering import answer_dialogues, load_reranker
from turnpath.api.videos import VideoSource
from turnpath.commands.out_path import check_out_file


def answer_file(
    folder: Path,
    file: Path,
    out: Path,
    search: SearchConfig,
    source: VideoSource,
    reranker: Path | None,
    reading: ReadOptions,
) -> Counter[str]:
    check_out_file(out, file, folder, reranker)
    counts: Counter[str] = Counter()
    dialogues, model = read_dialogue_file(file, counts, reading), load_model(folder)
    answers, captions = answer_dialogues(model, dialogues, search, source, load_reranker(reranker))
    blank = model.network.video_widths and not (source.features or source.files)
    remarks = {"video": "blank, though trained with video"} if blank else {}
    remarks |= {"reranker": "stm"} if reranker else {}
    entries = result_entries(answers)
    for entry in entries.values():
        if entry["image_id"] in captions:
            entry["generated_caption"] = captions[entry["image_id"]]
    write_json(out, result_file(model, search, entries, **remarks))
    partly_read = sum(bool(answer.cut) for answer in answers)
    return counts + Counter(
        answers_out=len(answers),
        captions_generated=len(captions),
        dialogues_read_only_in_part=partly_read,
    )
