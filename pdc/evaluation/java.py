"""The two Java programs of the official scorer, from the jars that pycocoevalcap ships.

Its wrappers are not used. One writes into site-packages and ignores a failed run; the other hides
why METEOR died, and then hangs on its own lock.
"""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pycocoevalcap.meteor import meteor
from pycocoevalcap.tokenizer import ptbtokenizer

# METEOR reads back numbers that it printed, which fails in a locale with decimal commas.
_JAVA = ["java", "-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]


class JavaError(Exception):
    pass


def ptb_tokens(texts: Sequence[str]) -> list[list[str]]:
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    program = ["edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    lines = "".join(f"{' '.join(text.split())}\n" for text in texts)
    try:
        done = subprocess.run(
            [*_JAVA, "-cp", str(jar), *program],
            input=lines.encode(errors="replace"),
            capture_output=True,
        )
    except OSError:
        raise JavaError("Java is not installed") from None
    tokenised = done.stdout.decode().splitlines()
    if done.returncode or len(tokenised) != len(texts):
        raise JavaError(f"Java could not run the PTB tokeniser: {_gist(done.stderr)}")
    return [line.split(" ") for line in tokenised]


def meteor_score(answers: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    jar = Path(meteor.__file__).with_name(meteor.METEOR_JAR)
    command = [*_JAVA, "-Xmx2G", "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]
    # Left to find this file itself, METEOR escapes the path twice, which fails on a space.
    command += ["-a", str(jar.parent / "data" / "paraphrase-en.gz")]
    with tempfile.TemporaryFile() as errors:
        try:
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            ) as process:
                statistics = [
                    _ask(process, ["SCORE", *texts, answer], replies=1)
                    for answer, texts in zip(answers, references, strict=True)
                ]
                # A score for each answer comes first, and then the whole set's.
                return float(_ask(process, ["EVAL", *statistics], replies=len(answers) + 1))
        except (OSError, ValueError):
            errors.seek(0)
            raise JavaError(f"METEOR stopped: {_gist(errors.read())}") from None


def _ask(process: subprocess.Popen[bytes], fields: list[str], replies: int) -> str:
    assert process.stdin and process.stdout
    line = " ||| ".join(field.replace("|||", "") for field in fields)
    process.stdin.write(f"{line}\n".encode())
    process.stdin.flush()
    return [process.stdout.readline() for _ in range(replies)][-1].decode().strip()


def _gist(output: bytes) -> str:
    return " ".join(output.decode(errors="replace").split())[:200] or "no message"
