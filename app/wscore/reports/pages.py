"""Reports as HTML. Whatever a template prints is escaped, unless it is made `Markup` here."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from wscore.clustering.finished import Finished
from wscore.errors import Conflict, listing
from wscore.model.credit.scorecard import scorecard
from wscore.model.monitoring import drift
from wscore.model.monitoring.approval import LEAST_IN_A_GROUP
from wscore.reports import (
    clustering_charts,
    clustering_tables,
    field_evidence,
    model_charts,
    model_tables,
    monitoring_charts,
    text,
)
from wscore.reports.csp import POLICY, STYLE
from wscore.reports.drawing import Chart, Subject, render
from wscore.reports.monitoring_charts import LiveModel
from wscore.reports.subjects import ReportedModel
from wscore.version import __version__

# The most rows of a scorecard, and of the lookups behind it.
MOST_BINS = 2_000
MOST_FIELD_CHARTS = 30
_FIELD_CHART = Chart("A field's evidence", field_evidence.draw, bool, "a scorecard")


def _printed(value: object) -> object:
    return text.printable(value) if type(value) is str else value


def _prose(message: str) -> Markup:
    """A message of the API, with its `options` set as code."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(text.printable(message)))))


_TEMPLATES = Environment(
    loader=PackageLoader("wscore.reports"),
    autoescape=True,
    finalize=_printed,
    undefined=StrictUndefined,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "number": text.number,
    "measure": text.measure,
    "aligned": text.aligned,
    "percent": text.percent,
    "p": text.p_value,
    "short": text.shortened,
    "apart": text.shortened_apart,
    "has_long_word": text.has_long_word,
    "prose": _prose,
    "transposed": lambda rows: list(zip(*rows, strict=True)),
}
_TEMPLATES.globals |= {
    "column_blocks": text.column_blocks,
    "policy": POLICY,
    "style": Markup(STYLE),
    "version": __version__,
    "most_bins": MOST_BINS,
    "zip": zip,
}


def model_page(model: ReportedModel, origin: Sequence[str] = ()) -> str:
    """`origin` is printed under the title, such as an id and a date."""
    document, credit = model.document, model.document.credit
    card = scorecard(document) if model.has_scorecard else None
    fields = field_evidence.fields_of(card) if card else []
    drawn = (
        render(f"field{number}", _FIELD_CHART, field)
        for number, field in enumerate(fields[:MOST_FIELD_CHARTS])
        if fields[0].cases
    )
    # Only the chart routes serve these two. The report draws the first once for each field.
    left_out = ("field", "canonical") if credit else ()
    charts = {name: each for name, each in model_charts.CHARTS.items() if name not in left_out}
    return _TEMPLATES.get_template("model.html").render(
        vars(model),
        origin=origin,
        charts=_figures(charts, model),
        findings=model.findings,
        marks=model.marks,
        performances=model.performances,
        formula=model_tables.formula(document),
        lookups=list(islice(model_tables.lookups(document), MOST_BINS + 1)),
        scorecard=card,
        fields=fields,
        field_charts=[Markup(each.svg) for each in drawn],
        cutoff_points=credit and model_charts.cutoff_points(credit),
    )


def clustering_page(clustering: Finished, origin: Sequence[str] = ()) -> str:
    return _TEMPLATES.get_template("clustering.html").render(
        clustering=clustering,
        options=clustering.options,
        result=clustering.result,
        origin=origin,
        charts=_figures(clustering_charts.CHARTS, clustering),
        portraits=clustering_tables.portraits(clustering),
        distances=clustering_tables.centre_distances(clustering),
        anova=clustering_tables.anova(clustering),
        parting=clustering_tables.parting_features(clustering),
        schedule=clustering_tables.schedule(clustering),
    )


def monitoring_page(live: LiveModel, title: str, origin: Sequence[str] = ()) -> str:
    return _TEMPLATES.get_template("monitoring.html").render(
        live=live,
        title=title,
        origin=origin,
        charts=_figures(monitoring_charts.CHARTS, live),
        refusal_status=drift.refusal_status,
        moderate_psi=drift.MODERATE_PSI,
        least_in_a_group=LEAST_IN_A_GROUP,
    )


def chart(charts: Mapping[str, Chart[Subject]], name: str, subject: Subject) -> str:
    """One chart as SVG."""
    if not charts[name].applies(subject):
        others = [other for other, chart in charts.items() if chart.applies(subject)]
        remedy = (
            f"This one has {listing(others)}." if others else "This one has only its `/report`."
        )
        message = f"The chart '{name}' needs {charts[name].needs}. {remedy}"
        raise Conflict(message, code="chart_not_available")
    return render(name, charts[name], subject).svg


def _figures(charts: Mapping[str, Chart[Subject]], subject: Subject) -> dict[str, Any]:
    """The charts that apply. Their text was escaped as their SVG was written."""
    drawn = {name: render(name, c, subject) for name, c in charts.items() if c.applies(subject)}
    return {name: (Markup(each.svg), each.caption) for name, each in drawn.items()}
