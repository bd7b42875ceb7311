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


def names_in_first_column(page, heading):
    """For each row of the tables under a heading, the names that are set as code."""
    section = prose(DOCS / page).split(f"\n## {heading}\n")[1].split("\n#")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return [set(re.findall(r"`(\w+)`", cell)) for cell in cells]


def without_parameters(path):
    return re.sub(r"\{\w+\}|NAME", "_", path)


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
