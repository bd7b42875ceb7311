from dataclasses import replace

import polars as pl

from tests.reports.support import Page, subject
from tests.training.support import fit, loans
from wscore.reports import model_charts, pages


def test_the_widest_letters_leave_room_for_every_panel():
    rows = loans().with_columns(pl.col("region").replace("east", "\N{PER TEN THOUSAND SIGN}" * 40))
    model = replace(subject(fit(rows, bad_class="bad")), feature="region")
    chart = Page(pages.chart(model_charts.CHARTS, "field", model))
    places = [float(attributes["x"]) for tag, attributes in chart.tags if tag == "text"]
    assert {"north", "Share of applicants", "Bad rate", "Points", "0%", "0"} <= set(chart.texts)
    assert all(0 < x < 7.1 * 72 for x in places)
