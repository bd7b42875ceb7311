"""Models from printed functions and class statistics."""

import numpy as np
import pytest
from pytest import approx

from tests.training.support import IRIS_CLASSES, fit, iris, scores_of
from wscore.errors import Invalid
from wscore.model.file import ModelFile
from wscore.model.functions import functions
from wscore.parsing import validate
from wscore.reports.pages import model_page
from wscore.reports.subjects import ReportedModel
from wscore.training.coefficients import from_coefficients
from wscore.training.pipeline import Trained
from wscore.training.printed_inputs import CoefficientsCreate, StatisticsCreate
from wscore.training.summaries import from_statistics

NAMES = iris().columns[:4]


def printed(i, j, *numbers):
    *slopes, intercept = numbers
    coefficients = dict(zip(NAMES, slopes, strict=False))
    return {"i": i, "j": j, "coefficients": coefficients, "intercept": intercept}


W12 = printed("virginica", "versicolor", -3.246, -3.391, 7.553, 14.636, -31.523)
W13 = printed("virginica", "setosa", -11.076, -19.916, 29.187, 38.461, -18.093)


def entered(**body):
    return from_coefficients(validate(CoefficientsCreate, body))


def test_the_printed_iris_functions_misclassify_the_known_rows():
    document = entered(functions=[W12, W13])
    assert document.classes == IRIS_CLASSES
    decided = np.array(IRIS_CLASSES)[scores_of(Trained(document, None), iris()).argmax(axis=1)]
    assert (np.flatnonzero(decided != iris()["y"].to_numpy()) + 1).tolist() == [71, 84, 134]
    assert functions(document)[0].coefficients == approx(W12["coefficients"])
    ModelFile(document=document).checked()


def test_the_functions_that_a_model_shows_can_be_entered_in_any_class_order():
    trained = fit(iris())
    shown = [function.model_dump() for function in functions(trained.document)]
    scores = scores_of(Trained(entered(functions=shown, classes=IRIS_CLASSES), None), iris())
    expected = scores_of(trained, iris())[:, ::-1]
    assert np.diff(scores) == approx(np.diff(expected))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"functions": [W12, W12]}, "once"),
        ({"functions": [W12, W13 | {"i": "versicolor"}]}, "Add 'setosa'"),
        ({"functions": [W12, W13, W13 | {"i": "versicolor"}]}, "does not follow"),
        ({"functions": [W12, printed("virginica", "setosa", 1, 2, 3)]}, "'petal_width'"),
        ({"functions": [W12 | {"j": "Virginica"}]}, "twice"),
        ({"functions": [W12], "intercept": 1}, "`functions`"),
        ({"classes": IRIS_CLASSES, "coefficients": {"x": 1}, "intercept": 1}, "`classes`"),
        ({"classes": ["a", "b"], "coefficients": {"x": 1}}, "Check `intercept`"),
    ],
)
def test_unusable_functions_are_refused_by_cause(body, words):
    with pytest.raises(Invalid, match=words):
        entered(**body)


def pooled_iris(**changes):
    analysis = fit(iris()).analysis
    classes = [
        each.model_dump(include={"label", "count", "means"}) for each in analysis.class_statistics
    ]
    body = {"features": NAMES, "classes": classes, "pooled_covariance": analysis.pooled_covariance}
    return from_statistics(validate(StatisticsCreate, body | changes))


def test_means_and_one_pooled_matrix_give_the_model_of_the_rows():
    trained = pooled_iris()
    assert scores_of(trained, iris()) == approx(scores_of(fit(iris()), iris()))
    assert trained.analysis.wilks_lambda == approx(0.02343863)
    assert trained.analysis.box_m is None
    ModelFile(document=trained.document, analysis=trained.analysis).checked()
    report = model_page(ReportedModel(trained.document, trained.analysis))
    assert "Only the pooled covariance" in report and "Group standard deviations" not in report


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"method": "quadratic"}, "for each class"),
        ({"pooled_covariance": None}, "either"),
        ({"pooled_covariance": [[1]]}, "4 by 4"),
        ({"pooled_covariance": (2 - np.eye(4)).tolist()}, "positive semi-definite"),
    ],
)
def test_an_unusable_pooled_matrix_is_refused(changes, words):
    with pytest.raises(Invalid, match=words):
        pooled_iris(**changes)
