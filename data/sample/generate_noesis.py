"""Write the bundled NOESIS sample: `python data/sample/generate_noesis.py`.

The sentence patterns are model-written, and the programs that they name are made up.
"""

import json
import random
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "noesis"
SYLLABLES = ["ba", "kel", "mo", "nix", "pra", "qu", "sol", "tiv", "vor", "zed"]
DEVICES = ["printer", "webcam", "touchpad", "scanner", "headset", "monitor", "tablet", "modem"]
# The ways to say each message of a help conversation.
SCRIPT = [
    ["{app} can't find my {device}", "my {device} stopped working in {app}"],
    ["which version of {app} is that?", "did the {device} ever work?"],
    ["it was fine until I upgraded {lib}", "the log only says {lib} failed"],
    ["try reinstalling {lib}", "does the {device} show up without {lib}?"],
    ["with a fresh {lib}, {app} sees the {device}", "ok, {app} works again"],
    ["good, please report that to the {app} people", "then keep {lib} at that version"],
]
CANDIDATES = 12


def conversation(draw: random.Random) -> list[str]:
    app, lib = ("".join(draw.choices(SYLLABLES, k=3)) for _ in range(2))
    device = draw.choice(DEVICES)
    return [draw.choice(ways).format(app=app, lib=f"lib{lib}", device=device) for ways in SCRIPT]


def examples(count: int, first_id: int, draw: random.Random) -> list[dict[str, Any]]:
    conversations = [conversation(draw) for _ in range(count)]
    made = []
    for number, messages in enumerate(conversations):
        cut = draw.randrange(3, len(SCRIPT))
        others = sorted({m for other in conversations for m in other[3:]} - set(messages))
        texts = draw.sample([messages[cut], *draw.sample(others, CANDIDATES - 1)], CANDIDATES)
        options = [{"candidate-id": f"C{n}", "utterance": text} for n, text in enumerate(texts)]
        made.append(
            {
                "example-id": first_id + number,
                "messages-so-far": [
                    {"speaker": f"participant_{turn % 2 + 1}", "utterance": text}
                    for turn, text in enumerate(messages[:cut])
                ],
                "options-for-next": options,
                "options-for-correct-answers": [options[texts.index(messages[cut])]],
            }
        )
    return made


def write(split: str, entries: list[dict[str, Any]]) -> None:
    lines = ",\n".join(map(json.dumps, entries))
    (FOLDER / f"sample_{split}.json").write_text(f"[\n{lines}\n]\n")


def main() -> None:
    draw = random.Random(0)
    write("train", examples(160, 1000, draw))
    write("dev", examples(30, 2000, draw))
    test = examples(30, 3000, draw)
    answers = [(e["example-id"], *e.pop("options-for-correct-answers")[0].values()) for e in test]
    write("test", test)
    lines = ("\t".join(map(str, answer)) + "\n" for answer in answers)
    (FOLDER / "sample_test_answers.tsv").write_text("".join(lines))


if __name__ == "__main__":
    main()
