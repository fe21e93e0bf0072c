import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from evaltrack import InputError
from evaltrack._data.load import load_dataset
from evaltrack._definition import Definition
from evaltrack._metrics.counts import F1
from evaltrack._metrics.losses import COST, ERROR_RATE
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.model import build_models
from evaltrack._models.spec import parse_spec
from evaltrack._options.reading import DataOptions

X, y = load_iris(return_X_y=True)
IRIS = load_dataset(pd.DataFrame(X), y, DataOptions())


def build(*specs):
    return build_models(list(specs), IRIS, Scoring.of(IRIS.rows, ERROR_RATE), 0)


@pytest.mark.parametrize(
    ("text", "name", "head", "arguments"),
    [
        ("tree", "tree", "tree", {}),
        ("logistic(C=10)", "logistic(C=10)", "logistic", {"C": 10}),
        ("Random_Forest", "random-forest", "random-forest", {}),
        (
            "svm (rbf)=sklearn.svm:SVC(kernel='rbf')",
            "svm (rbf)",
            "sklearn.svm:SVC",
            {"kernel": "rbf"},
        ),
        ("=1+1=tree", "=1+1", "tree", {}),
        (
            "my (1)/m.py:build(a=[1, -2], b=')=')",
            "build(a=[1, -2], b=')=')",
            "my (1)/m.py:build",
            None,
        ),
    ],
)
def test_specs(text, name, head, arguments):
    spec = parse_spec(text)
    assert (spec.name, spec.head) == (name, head)
    assert spec.arguments == (arguments if arguments is not None else {"a": [1, -2], "b": ")="})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("logistc", "Did you mean 'logistic'"),
        ("sklearn.svm.SVC", "Did you mean 'sklearn.svm:SVC'"),
        ("logistic(C=10", "Cannot read"),
        ("logistic(10)", "needs a name"),
        ("logistic(c=10)", "Did you mean 'C'"),
        ("tree(criterion=gini)", "needs quotes"),
        ("tree(max_depth=tune())", "needs values"),
        ("tree(a=" + "[" * 50 + "]" * 50 + ")", "nest at most"),
        ("tree(a=" + "[" * 4000 + "]" * 4000 + ")", "Cannot read"),
        ("tree(a='" + "x" * 20_000 + "')", "at most 10,000 characters"),
        ("nowhere:Model", "Cannot import"),
        ("sklearn.svm:SVR", "not made for classification"),
        ("absent.py:build", "no file"),
        ("frequency=tree", "belongs to a baseline"),
        ("tree(" + ", ".join(f"a{n}=tune(1, 2, 3)" for n in range(30)) + ")", "combinations"),
    ],
)
def test_bad_specs(text, message):
    with pytest.raises(InputError, match=message):
        build(text)


def test_a_spec_never_runs_code(tmp_path):
    mark = str(tmp_path / "mark")
    for text in (
        f"tree(max_depth=open({mark!r}, 'w'))",
        f"tree(max_depth=tune(open({mark!r}, 'w')))",
        f"tree(**open({mark!r}, 'w'))",
        f"tree()(open({mark!r}, 'w'))",
        f"io:FileIO(file={mark!r}, mode='w')",
        f"builtins:open(file={mark!r}, mode='w')",
    ):
        with pytest.raises(InputError):
            build(text)
    assert not list(tmp_path.iterdir())


PIECES = [
    *"()[]{}=,:'\"*-. \n\x00",
    "tune",
    "max_depth",
    "1",
    "1e999",
    "None",
    "lambda",
    "1/0",
    "é",
]


@settings(max_examples=600)
@given(
    st.sampled_from(["", "tree", "a=tree(", "tree(max_depth=", "tree(max_depth=tune("]),
    st.lists(st.sampled_from(PIECES), max_size=12),
    st.sampled_from(["", ")", "))"]),
)
def test_any_text_gives_a_model_or_a_clear_error(start, pieces, end):
    with contextlib.suppress(InputError):
        for model in build(start + "".join(pieces) + end):
            assert all(hasattr(each.estimator, "fit") for each in model.candidates)


def test_tuned_values_multiply():
    (model,) = build("tree(max_depth=tune(1, 2), criterion=tune('gini', 'entropy'), ccp_alpha=0.1)")
    settings = [each.estimator[-1].get_params() for each in model.candidates]
    assert [(s["max_depth"], s["criterion"], s["ccp_alpha"]) for s in settings] == [
        (depth, criterion, 0.1) for depth in (1, 2) for criterion in ("gini", "entropy")
    ]


def test_a_configuration_is_its_definition_not_its_name():
    same = build("a=logistic(C=2, tol=0.1)", "b=logistic(tol=0.1,C=2)", "c=logistic(C=3, tol=0.1)")
    assert same[0].config == same[1].config != same[2].config


def test_steps_that_differ_at_all_are_not_shared():
    def scale(by):
        return FunctionTransformer(lambda X: X * by)

    steps = [
        scale(1),
        scale(2),
        FunctionTransformer(lambda X: X + 1),
        FunctionTransformer(np.log),
        FunctionTransformer(np.exp),
        StandardScaler(),
        StandardScaler(with_mean=False),
        StandardScaler().set_output(transform="pandas"),
    ]
    assert len({Definition(step).fingerprint for step in steps}) == len(steps)
    assert Definition(scale(1)).fingerprint == Definition(scale(1)).fingerprint
    one, other = (make_pipeline(StandardScaler(), LogisticRegression(C=c)) for c in (1, 2))
    assert Definition(one[0]).fingerprint == Definition(other[0]).fingerprint


def test_a_search_over_a_distribution_is_one_configuration():
    before = Definition({"C": stats.loguniform(1, 10)}).fingerprint
    np.random.random()
    assert Definition({"C": stats.loguniform(1, 10)}).fingerprint == before
    assert Definition({"C": stats.loguniform(1, 100)}).fingerprint != before


def test_a_change_in_a_helper_module_changes_the_configuration(tmp_path):
    (tmp_path / "models.py").write_text(
        "import helpers\n"
        "from sklearn.dummy import DummyClassifier\n"
        "class Own(DummyClassifier):\n"
        "    def fit(self, X, y):\n"
        "        return super().fit(helpers.clean(X), y)\n"
        "def build():\n"
        "    return Own()\n"
    )
    configs = []
    for body in ("X", "X  # the same, with a comment", "X.fillna(0)"):
        (tmp_path / "helpers.py").write_text(f"def clean(X):\n    return {body}\n")
        configs.append(build(f"{tmp_path}/models.py:build")[0].config)
    assert configs[0] == configs[1] != configs[2]


def test_what_a_model_is_tuned_for_is_part_of_its_configuration():
    def configs(spec):
        scorings = [Scoring.of(IRIS.rows, F1, positive) for positive in (0, 1)]
        scorings += [Scoring.of(IRIS.rows, COST, 1, np.array([[0, 1], [n, 0]])) for n in (2, 50)]
        return {build_models(spec, IRIS, scoring, 0)[0].config for scoring in scorings}

    assert len(configs("tree(max_depth=tune(1, 2))")) == 4
    assert len(configs("tree(max_depth=2)")) == 1


@pytest.mark.parametrize(
    ("model", "fix"),
    [
        (LogisticRegression, "'LogisticRegression' is a class"),
        ("mine=frequency", "takes no name"),
        ("tag:a=tree", "begin with tag:"),
    ],
)
def test_a_model_that_cannot_be_named(model, fix):
    with pytest.raises(InputError, match=fix):
        build(model)
