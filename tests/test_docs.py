"""The docs against the code and each other. The settings are checked with the commands."""

import re
import tomllib
from typing import get_args

from tests.servers import ROOT
from wscore.server.callers import Scope
from wscore.server.main import create_api
from wscore.server.settings import Settings

DOCS = ROOT / "docs"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def names_in_first_column(page, heading):
    """For each row of the tables under a heading, the names that are set as code."""
    section = prose(DOCS / page).split(f"\n## {heading}\n")[1].split("\n#")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return [set(re.findall(r"`(\w+)`", cell)) for cell in cells]


def without_parameters(path):
    return re.sub(r"\{\w+\}|NAME", "_", path)


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, *link)
        for page in [*ROOT.glob("*.md"), *DOCS.glob("*.md")]
        for link in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    ]
    broken = []
    for page, path, anchor in links:
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {path}#{anchor}")
    assert links
    assert broken == []


def test_every_path_of_the_api_is_documented():
    pages = [
        set(re.findall(r"[` ](/[\w/.-]+)", without_parameters(prose(page))))
        for page in DOCS.glob("*.md")
        if page.name != "performance.md"
    ]
    # A page may give the common start of its paths once, and then only their ends.
    named = {start + end for paths in pages for start in paths for end in {"", *paths}}
    served = set(map(without_parameters, create_api(Settings()).openapi()["paths"]))
    assert sorted(served - named) == []


def test_the_table_of_scopes_is_complete():
    rows = names_in_first_column("scoring.md", "Conventions of the whole API")
    assert set().union(*rows) == set(get_args(Scope))


def test_the_tables_of_layers_match_the_import_contract():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    lowest_first = [set(re.findall(r"\w+", layer)) for layer in reversed(layers)]
    assert names_in_first_column("architecture.md", "Layers") == lowest_first
