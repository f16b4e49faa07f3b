"""Running `turnpath explain`, and reading the page that it writes."""

import json
import re

from typer.testing import CliRunner

from turnpath.cli.commands import app

MARKUP = '</script><script>alert(1)</script><!-- "><img src=x> {{ 7 * 7 }} ${7} &amp; 😀'


def explain(out, *arguments):
    """Write the page `out`, and give what the command printed."""
    command = map(str, ("explain", *arguments, "--out", out))
    done = CliRunner().invoke(app, list(command), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def records(page):
    """Give the data of each dialogue of a page, by its id."""
    (data,) = re.findall('(?s)<script id="data"[^>]*>(.*?)</script>', page.read_text())
    return {record["id"]: record for record in json.loads(data)["dialogues"]}
