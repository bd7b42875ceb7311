"""Making things to draw, and reading what was drawn."""

import csv
from html.parser import HTMLParser

import numpy as np

from tests.shortcuts import ok
from tests.training.support import DATA
from wscore.reports.subjects import ReportedModel

MARKUP = ["<script>alert(1)</script>", '"><img src=x>&amp;', "_$x^{2$ {{7*7}}", "收入 zażółć"]


def cars():
    with (DATA / "cars.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [{k: v if k == "car" else float(v) for k, v in row.items()} for row in rows]


def blobs(count, names, labels, spread=4):
    """Synthetic rows in round groups, with the group in `y`."""
    random, groups = np.random.default_rng(0), np.arange(count) % len(labels)
    values = random.normal(0, spread, (len(labels), len(names)))[groups]
    values += random.normal(size=values.shape)
    rows = zip(values.tolist(), groups, strict=True)
    return [dict(zip(names, row, strict=True), y=labels[group]) for row, group in rows]


def clustered(api, rows, **options):
    """The path of a finished clustering."""
    path = (
        "/v1/clusterings/" + ok(api.post("/v1/clusterings", json={"rows": rows, **options}))["id"]
    )
    assert ok(api.get(path, params={"wait": 80}))["status"] == "succeeded"
    return path


def subject(trained):
    return ReportedModel(trained.document, trained.analysis)


class Page(HTMLParser):
    """A report or a chart: its tags, its pieces of text, and the rows under each heading."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.texts, self.tables = [], [], {}
        self._open, self._rows = None, []
        self.feed(source)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._open = tag
        if tag == "tr":
            self._rows.append([])

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        self.texts.append(data)
        if self._open in ("h2", "h3"):
            self._rows = self.tables[data] = []
        elif self._open in ("th", "td"):
            self._rows[-1].append(data.strip())

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)


def fetch(api, path):
    response = api.get(path)
    assert response.status_code == 200, response.text
    return Page(response.text)


def value(cell):
    return float(cell.replace("−", "-").replace(",", ""))
