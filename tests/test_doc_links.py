"""The pages name only files, headings and settings that exist."""

import re
from itertools import pairwise

import pytest
from ruamel.yaml import YAML

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_source_files_that_a_page_names_exist(page):
    folders = "benchmarks|dialogcore|flows|pdc|scripts|stm|tests|turnpath"
    for path in re.findall(rf"`((?:{folders})/[a-z0-9_/]+(?:\.py|\.yaml|/))`", prose(page)):
        assert (ROOT / path).exists(), path


def test_the_settings_page_names_every_key_of_the_models():
    params = YAML(typ="safe").load(ROOT / "flows/workspace/bundled/params.yaml")
    page = (ROOT / "docs/reference/settings.md").read_text()
    for section in (
        params["pdc"],
        {"model": params["stm"]["model"], "training": params["stm"]["training"]},
    ):
        keys = (f"`{part}.{key}`" for part, own in section.items() for key in own)
        assert [key for key in keys if key not in page] == []


def test_the_pages_that_the_source_names_exist():
    folders = ("benchmarks", "dialogcore", "flows", "pdc", "scripts", "stm", "turnpath")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*")]
    sources = [file for file in [*files, ROOT / "params.yaml"] if file.suffix in (".py", ".yaml")]
    named = {page for file in sources for page in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert "docs/reference/settings.md" in named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_index_lists_every_page_and_the_guide_follows_its_order():
    index = ROOT / "docs/README.md"
    listed = [index.parent / file for file in re.findall(r"\]\(([^)#]+)", index.read_text())]
    assert set(listed) == set(ROOT.glob("docs/*/*.md"))
    for chapter, following in pairwise(page for page in listed if page.parent.name == "guide"):
        assert re.search(rf"\nNext: .*\({following.name}\)\n$", chapter.read_text())
