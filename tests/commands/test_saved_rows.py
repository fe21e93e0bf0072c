"""The model that is saved is the model that was scored, however its rows reach it."""

import importlib.metadata
import json
import shutil
import sys
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from support import QUICK, artifact, by_name, cli, process

import evaltrack
from evaltrack._options.coding import PredictOptions
from evaltrack._record.legacy import rows_without_intake

ROWS = 90
SAVING = QUICK | {"save": "all", "folds": 0}
NAMES = ["t", "T", "a b", "a_b", "AB", "é", "e\u0301e", "x\xa0y", " padded ", "1", "predicted", "ß"]
CELLS = [
    ["New\xa0York", "New York ", "Rome", "rome", "Zu\u0308rich", "Zürich", ""],
    ["true", "TRUE", "false", "False"],
    ["true", "false"] * 8 + [f"word{n}" for n in range(25)],
    ["007", "012", "3", ""],
    ["1.0", "1", "2.00", "x"],
    ["NA", "Paved", "Gravel"],
    ["1.5", "20", " ", "-3", "inf", "?", "missing"],
    ["12%", "7.5%", "", "100%"],
    ["$1,200.50", "$3.25", "$40.00"],
    ["25/03/2020", "13/11/1999", "31/12/2021", ""],
    ["2020-01-05T10:00+02:00", "2021-07-09T23:30-05:00"],
    [f"the {a}\xa0cafe\u0301 was {b}\r\nand we all went home" for a in "xy" for b in "pqr"],
]

LOAD_WITHOUT_EVALTRACK = """
import json, sys
sys.modules["evaltrack"] = None
import mlflow.pyfunc, pandas
rows = pandas.read_csv("rows.csv", dtype=str, keep_default_na=False)
print(json.dumps(mlflow.pyfunc.load_model(sys.argv[1]).predict(rows).tolist()))
"""


def awkward_table(seed):
    """Every kind of cell under names that look alike, with a target that depends on each."""
    rng = np.random.default_rng(seed)
    table, y = {}, rng.normal(size=ROWS)
    for name, cells in zip(rng.permutation(NAMES).tolist(), CELLS, strict=True):
        picks = rng.integers(len(cells), size=ROWS)
        table[name] = [cells[pick] for pick in picks]
        y += 5 * rng.normal(size=len(cells))[picks]
    return pd.DataFrame(table).assign(y=y)


class Saved:
    def __init__(self, client, result, name="m"):
        self.run_id = by_name(result.to_dict())[name]["run_id"]
        (output,) = client.get_run(self.run_id).outputs.model_outputs
        self.folder = client.get_logged_model(output.model_id).artifact_location
        self.pyfunc = mlflow.pyfunc.load_model(self.folder)
        self.predicted = artifact(client, self.run_id, "predictions.parquet")
        self.scored = self.predicted[self.predicted["part"] == "held_out"].set_index("row")[
            "predicted"
        ]

    def predict(self, data, **options):
        predicted = evaltrack.predict(self.run_id, data, **options)
        return predicted[
            "new_predicted" if "new_predicted" in predicted else "predicted"
        ].to_numpy()

    def check(self, *answers):
        for predicted in answers:
            assert np.asarray(predicted)[self.scored.index] == pytest.approx(self.scored.to_numpy())
            assert predicted == pytest.approx(answers[0])


@pytest.mark.parametrize("seed", range(3))
def test_the_study_predict_and_pyfunc_agree_on_awkward_tables(client, seed):
    table = awkward_table(seed)
    table.to_csv("rows.csv", index=False)
    result = evaltrack.run({"m": "ridge"}, data="rows.csv", target="y", seed=seed, **SAVING)
    saved = Saved(client, result)
    shuffled = table.sample(frac=1, axis=1, random_state=seed)
    saved.check(
        saved.predict("rows.csv"),
        saved.predict(shuffled),
        saved.pyfunc.predict(shuffled),
        saved.pyfunc.predict(pd.read_csv("rows.csv")),
    )
    # A row's answer must not depend on the rows that come with it.
    for row, scored in saved.scored[:6].items():
        assert saved.pyfunc.predict(table.loc[[row]]) == pytest.approx([scored])
    table.loc[saved.scored.index].to_csv("few.csv", index=False)
    assert saved.predict("few.csv") == pytest.approx(saved.scored.to_numpy())
    if seed == 0:
        done = process(sys.executable, "-c", LOAD_WITHOUT_EVALTRACK, saved.folder)
        assert done.status == 0, done.err
        saved.check(json.loads(done.out))


def test_a_callers_own_types_are_restored_from_a_file(client):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "t": pd.Categorical(rng.choice([3, 1, 2], ROWS), [3, 1, 2]),
            "T": rng.random(ROWS) < 0.5,
            "city": rng.choice(["New\xa0York", "New York", " Rome"], ROWS),
            "share": rng.choice(["12%", "50%"], ROWS),
            "day": pd.date_range("2020-01-01", periods=ROWS, freq="7h", tz="Asia/Tokyo"),
        }
    )
    model = make_pipeline(
        FunctionTransformer(lambda X: X.assign(t=X["t"].cat.codes, day=X["day"].dt.hour)),
        make_column_transformer((OneHotEncoder(handle_unknown="ignore"), list(X))),
        Ridge(),
    )
    saved = Saved(client, evaltrack.run({"m": model}, X, rng.normal(size=ROWS), **SAVING))
    X.to_csv("rows.csv", index=False)
    saved.check(
        saved.predict(X),
        saved.predict("rows.csv"),
        saved.pyfunc.predict(X),
        saved.pyfunc.predict(pd.read_csv("rows.csv")),
    )


def test_a_model_of_decimal_commas_does_not_guess_at_thousands(client):
    table = pd.DataFrame({"x": ["1.250", "2,5", "3.000,5"] * 10, "y": np.arange(30) / 7})
    table.to_csv("rows.csv", index=False)
    saved = Saved(client, evaltrack.run({"m": "ridge"}, data="rows.csv", target="y", **SAVING))
    whole = saved.pyfunc.predict(table)
    for answer in (saved.predict, saved.pyfunc.predict):
        with pytest.raises(ValueError, match="decimal or thousands"):
            answer(table[:1])
    assert saved.predict(table[:1], decimal="comma") == pytest.approx(whole[:1])


def behind(function):
    return make_pipeline(FunctionTransformer(function), Ridge())


NUMBERS = np.random.default_rng(0).random((40, 4))
Y = NUMBERS @ [1, 2, 3, 4]
TOKENS = [[f"w{int(5 * n)}" for n in row if n > 0.2] for row in NUMBERS]
COUNTS = make_pipeline(CountVectorizer(analyzer=list), Ridge())
FORMS = {
    "dicts": (
        [
            dict.fromkeys(words, 1) | {"n": row[0]}
            for words, row in zip(TOKENS, NUMBERS, strict=True)
        ],
        make_pipeline(DictVectorizer(), Ridge()),
    ),
    "tokens": (TOKENS, COUNTS),
    "series of sets": (pd.Series(map(set, TOKENS), index=range(40, 0, -1)), COUNTS),
    "mixed lists": (
        [[row[0], "ab"[int(row[1] > 0.5)]] for row in NUMBERS],
        behind(lambda X: [[n + 1, word == "a"] for n, word in X]),
    ),
    "objects": ([range(int(9 * n)) for n in Y], behind(lambda X: [[each.stop] for each in X])),
    "1-D": (NUMBERS[:, 3], behind(lambda X: X[:, None])),
    "3-D": (NUMBERS.reshape(40, 2, 2), behind(lambda X: X.sum(axis=2))),
    "records": (np.rec.fromarrays(NUMBERS.T), behind(lambda X: X["f3"][:, None])),
    "series of texts": (
        pd.Series([" ".join(words) + "\xa0" for words in TOKENS], name="note"),
        behind(lambda X: X.str.len().to_frame()),
    ),
    "coo": (sparse.coo_array(NUMBERS), Ridge()),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_x_score_as_in_scikit_learn_and_are_saved(client, form):
    X, model = FORMS[form]
    saved = Saved(client, evaltrack.run({"m": model}, X, Y, **SAVING | {"folds": KFold(2)}))
    folds = [part for _, part in saved.predicted[saved.predicted["part"] == "cv"].groupby("fold")]
    tests = [part["row"].to_numpy() for part in folds]
    cv = [(tests[1], tests[0]), (tests[0], tests[1])]
    expected = cross_validate(model, X, Y, cv=cv, scoring="neg_mean_absolute_error")["test_score"]
    errors = [np.abs(part["predicted"] - Y[part["row"]]).mean() for part in folds]
    assert errors == pytest.approx(-expected)
    saved.check(saved.predict(X), saved.pyfunc.predict(X))


def test_dropped_columns_of_a_matrix_are_dropped_from_new_rows(client):
    X = NUMBERS.astype(np.float32)
    saved = Saved(client, evaltrack.run({"m": Ridge()}, X, Y, drop="2", **SAVING))
    pd.DataFrame(X).to_csv("rows.csv", index=False, header=False)
    from_file = saved.predict("rows.csv", no_header=True)
    saved.check(saved.predict(X), saved.pyfunc.predict(X), from_file)


def test_rows_that_are_no_table_are_refused_where_one_is_needed(client):
    X, model = FORMS["dicts"]
    with pytest.raises(evaltrack.InputError, match="DictVectorizer"):
        evaltrack.run({"m": model, "preset": "ridge"}, X, Y, **SAVING)
    result = evaltrack.run({"m": model}, X, Y, **SAVING)
    with pytest.raises(evaltrack.InputError, match="no table"):
        Saved(client, result).predict(pd.DataFrame(X))


def test_models_of_the_first_release_get_their_columns_by_position():
    class Old:
        kinds, takes, columns = dict.fromkeys("tT", "number"), "encoded", ("t", "T")

    new = rows_without_intake(Old, pd.DataFrame({"T": [2], "t": [1]}), PredictOptions())
    assert new.features.to_dict("list") == {0: [1], 1: [2]}


def test_predict_knows_look_alikes_and_explains_a_damaged_model(client, monkeypatch):
    folder = Path("my%20proj").absolute()
    folder.mkdir()
    shutil.copy("mlflow.db", folder)
    monkeypatch.chdir(folder)
    version = importlib.metadata.version
    monkeypatch.setattr(
        importlib.metadata, "version", lambda name: version(name) + "+cpu" * (name == "scipy")
    )
    evaltrack.run("ridge", pd.DataFrame({"city": ["Rome", "Oslo"] * 20}), Y, **SAVING)
    Path("new.csv").write_text("city,n\nrome,1\nBern,2\nOslo,3\nRome,4\n")
    done = cli("predict", "ridge", "new.csv", "--output", "out.csv")
    predicted = pd.read_csv("out.csv")["predicted"]
    assert (
        done.status == 0 and predicted[0] == pytest.approx(predicted[3]) and predicted[:3].is_unique
    )

    (model,) = folder.rglob("model.pkl")
    assert f"scipy=={version('scipy')}" in (model.parent / "requirements.txt").read_text().split()
    model.write_bytes(model.read_bytes()[:500])
    done = cli("predict", "ridge", "new.csv", "--output", "out.csv")
    assert done.status > 1 and "cannot be loaded" in done.err and "Traceback" not in done.err
