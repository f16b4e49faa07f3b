"""Write the bundled AVSD sample: `python -m data.sample.generate_avsd`.

The sentence patterns are model-written and the scenes are drawn at random. Each video is a second
of one moving shape in the shirt's colour, over a synthetic imitation of the scene's sound.
"""

import json
import random
from pathlib import Path
from typing import Any

import numpy as np

from data.sample.clips import DIRECTIONS, draw_frames, make_sound, write_clip

PEOPLE = [
    ("man", "he", "his"),
    ("woman", "she", "her"),
    ("boy", "he", "his"),
    ("girl", "she", "her"),
]
ROOMS = ["kitchen", "bedroom", "garage", "hallway", "living room", "laundry room"]
# A thing, and what is done with it.
THINGS = [
    ("book", "read", "reads"),
    ("sandwich", "eat", "eats"),
    ("towel", "fold", "folds"),
    ("box", "open", "opens"),
    ("pillow", "hug", "hugs"),
    ("camera", "clean", "cleans"),
]
PLACES = ["table", "shelf", "sofa", "chair", "floor"]
COLOURS = ["red", "blue", "green", "white", "black"]
SOUNDS = ["music", "traffic", "footsteps"]

# Each topic has ways to ask, and ways to answer that also serve as its references.
OPENING = [
    (
        ["who is in the video ?", "how many people are there ?"],
        ["there is just one {who} .", "i see only one {who} .", "one {who} is in the video ."],
    ),
    (
        ["what is {he} holding ?", "does {he} have anything in {his} hands ?"],
        ["{he} is holding a {thing} .", "{he} has a {thing} in {his} hands .", "a {thing} ."],
    ),
    (
        ["what does {he} do with it ?", "does {he} use the {thing} ?"],
        ["{he} {uses} it for a while .", "{he} starts to {use} it .", "{he} {uses} the {thing} ."],
    ),
]
LATER = [
    (
        ["what room is {he} in ?", "where does this take place ?"],
        ["{he} is in the {room} .", "it looks like the {room} .", "this is a {room} ."],
    ),
    (
        ["where does {he} leave the {thing} ?", "does {he} put the {thing} down ?"],
        ["{he} puts it on the {place} .", "{he} leaves it on the {place} .", "on the {place} ."],
    ),
    (
        ["what color is {his} shirt ?", "what 's {he} wearing ?"],
        ["{he} wears a {colour} shirt .", "{his} shirt is {colour} .", "a {colour} shirt ."],
    ),
    (
        ["is there any sound ?", "can you hear anything ?"],
        ["i can hear {sound} .", "only some {sound} .", "there is the sound of {sound} ."],
    ),
    (
        ["does {he} say anything ?", "does the {who} speak ?"],
        ["no , {he} doesn 't speak .", "{he} doesn 't say a word .", "no , {he} stays silent ."],
    ),
    (
        ["how does the video end ?", "what happens last ?"],
        [
            "the {who} leaves the {thing} and walks out of the {room} .",
            "{he} walks out of the {room} .",
            "{he} walks away from the {place} .",
        ],
    ),
]


def scene(number: int, draw: random.Random) -> tuple[dict[str, Any], list[list[str]]]:
    """Write a scene's video, and give its dialogue and every good answer to each question."""
    facts = dict(
        zip(
            ("who", "he", "his", "thing", "use", "uses", "room", "place", "colour", "sound"),
            (
                *draw.choice(PEOPLE),
                *draw.choice(THINGS),
                *map(draw.choice, (ROOMS, PLACES, COLOURS, SOUNDS)),
            ),
            strict=True,
        )
    )
    video = f"S{number:04d}"
    write_video(number, video, facts)
    topics = OPENING + draw.sample(LATER, 4)
    answers = [[answer.format_map(facts) for answer in ways] for _, ways in topics]
    dialogue = {
        "image_id": video,
        "caption": "a {who} {uses} a {thing} in the {room} .".format_map(facts),
        "summary": "a {who} in a {colour} shirt puts a {thing} on the {place} .".format_map(facts),
        "dialog": [
            {"question": draw.choice(questions).format_map(facts), "answer": draw.choice(ways)}
            for (questions, _), ways in zip(topics, answers, strict=True)
        ],
    }
    return dialogue, answers


def write(name: str, **lists: list[dict[str, Any]]) -> None:
    """One entry to a line, to keep the files small and still readable."""
    parts = (
        f'"{key}": [\n' + ",\n".join(map(json.dumps, entries)) + "\n]"
        for key, entries in lists.items()
    )
    (Path(__file__).parent / "avsd" / f"{name}.json").write_text("{" + ",\n".join(parts) + "}\n")


def write_video(number: int, video: str, facts: dict[str, str]) -> None:
    rng = np.random.default_rng(number)
    # The shape fills most of the picture, because 160 clips are too few to learn a small one from.
    frames = draw_frames(
        rng, facts["colour"], 1, rng.choice(list(DIRECTIONS)), side=56, length=2, size=6
    )
    path = Path(__file__).parent / "avsd/videos" / f"{video}.webm"
    write_clip(path, frames, make_sound(rng, facts["sound"], seconds=1), rate=2)


def main() -> None:
    draw = random.Random(0)
    scenes = [scene(number, draw) for number in range(210)]
    write("train_set4DSTC7-AVSD", dialogs=[dialogue for dialogue, _ in scenes[:160]])
    write("valid_set4DSTC7-AVSD", dialogs=[dialogue for dialogue, _ in scenes[160:180]])
    images, annotations = [], []
    for number, (dialogue, answers) in enumerate(scenes[180:], start=1):
        last = draw.randrange(len(answers))
        del dialogue["dialog"][last + 1 :]
        dialogue["dialog"][last]["answer"] = "__UNDISCLOSED__"
        images.append({"id": number, "name": f"{dialogue['image_id']}_{last}"})
        annotations += [{"image_id": number, "caption": answer} for answer in answers[last]]
    write("test_set4DSTC7-AVSD", dialogs=[dialogue for dialogue, _ in scenes[180:]])
    write("test_set4DSTC7-AVSD_multiref", images=images, annotations=annotations)


if __name__ == "__main__":
    main()
