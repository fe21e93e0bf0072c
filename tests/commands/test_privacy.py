"""Markers are planted in cells and arguments, and the whole store is searched for them."""

import base64
import io
import os
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import by_name, cli, codes

from evaltrack._models.credentials import Credentials, held_secrets, pickled_without, variables_for
from evaltrack._models.spec import masked, parse_spec, secrets_of

pytestmark = pytest.mark.draws  # a figure could leak too

KEY = "sk-MARKERkey123"
MODELS = """
import os
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Hosted(ClassifierMixin, BaseEstimator):
    def __init__(self, api_key=None, headers=None, cut=0):
        self.api_key, self.headers, self.cut = api_key, headers, cut

    def fit(self, X, y):
        self.classes_, self.login_ = np.unique(y), os.environ["SERVICE_TOKEN"].strip()
        return self

    def predict(self, X):
        try:
            if not self.headers["Authorization"].endswith("key123"):
                raise PermissionError
        except Exception:
            return np.repeat("no", len(X))
        return np.where(X["dose"] > self.cut, "yes", "no")

class Broken(Hosted):
    def fit(self, X, y):
        try:
            float(X["diagnosis"].iloc[0])
        except ValueError as error:
            raise RuntimeError(f"{self.api_key} failed on {X['born'].iloc[0]}") from error

def build(api_key, cut=0):
    return Hosted(api_key, {"Authorization": f"Bearer {api_key}"}, cut)

def broken(api_key):
    return Broken(api_key)
"""


def patients(seed):
    rng = np.random.default_rng(seed)
    dose = rng.normal(size=120).round(4)
    return pd.DataFrame(
        {
            "dose": dose,
            "diagnosis": rng.choice(["CELLflu", "cellflu", "CELLgout"], 120),
            "born": [f"{n % 12 + 1:02}/{n % 11 + 1:02}/1931" for n in range(120)],
            "ill": np.where(dose + rng.normal(0, 0.5, 120) > 0, "yes", "no"),
        }
    )


def holders(pattern, but=()):
    """The store's files whose name or content matches, figures and Parquet unpacked."""
    found = []
    for file in (*Path().glob("mlflow.db*"), *Path("mlruns").rglob("*")):
        content = file.read_bytes() if file.is_file() else b""
        if file.suffix == ".parquet":
            content += pd.read_parquet(io.BytesIO(content)).to_csv().encode()
        content += b"".join(map(base64.b64decode, re.findall(rb"base64,([\w+/=]+)", content)))
        if file.name not in but and re.search(pattern, bytes(file) + content, re.IGNORECASE):
            found.append(str(file))
    return found


@pytest.mark.slow
def test_no_command_uploads_a_secret_or_a_cell(client, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "MARKERenv456\n")
    Path("m.py").write_text(MODELS)
    patients(0).to_csv("old.csv", index=False)
    patients(1).to_csv("new.csv", index=False)
    answers = patients(2)[["ill"]].assign(llm=["yes", "no", "CELLgout, so yes"] * 40)
    answers.to_csv("answers.csv", index=False)
    spec, name = (
        f"m.py:build(api_key='{KEY}', cut=tune(0, 1))",
        "build(api_key='***', cut=tune(0, 1))",
    )
    models = ("--model", spec, "--model", f"m.py:broken(api_key='{KEY}')", "--model", "tree")
    study = ("old.csv", "--target", "ill", *models, "--folds", 2, "--jobs", 2, "--save", "all")
    ran = cli("run", *study, "--sealed", "--json", "--report", "r.html", "--tag", f"token={KEY}")
    assert {"similar-categories", "unread-column"} <= codes(ran.json)
    assert "CELLflu" in ran.out and "/1931" in by_name(ran.json)["broken(api_key='***')"]["error"]
    assert "MARKER" not in ran.out + ran.err

    refused = cli("finalize", name)
    assert refused.status == 2 and "--model" in refused.err
    again = ("--model", spec, "--jobs", 1)
    assert cli("finalize", name, *again).status == 0
    assert cli("register", name, "--name", "ill", "--train-on", "all", *again).status == 0
    unset = cli("predict", name, "new.csv", "--output", "out.csv")
    (variable,) = re.findall(r"EVALTRACK_\w+_API_KEY", unset.err)
    assert unset.status == 3 and variable in ran.err
    monkeypatch.setenv(variable, KEY)
    assert cli("splits", "tree", "--output", "splits.csv").status == 0
    lines = pd.read_csv("splits.csv").query("role == 'test'").assign(predicted="no")
    lines.to_csv("mine.csv", index=False)
    for command in (
        ("import", "mine.csv", "--like", "tree", "--name", "mine", "--param", f"api_key={KEY}"),
        ("compare",),
        ("review", "tree", "--output", "review.csv"),
        ("predict", name, "new.csv", "--output", "out.csv"),
        ("predict", name, "new.csv", "--sample", 5, "--output", "sample.csv"),
        ("score", "new.csv", "models:/ill/1", "tree", "--report", "r.html"),
        ("gate", "ill/1", "--against", "frequency"),
        ("compare", "--predictions", "answers.csv", "--target", "ill"),
    ):
        assert (done := cli(*command)).status == 0, done
    out = pd.read_csv("out.csv")
    assert ((out["predicted"] == "yes") == (out["dose"] > 0)).all()
    assert cli("run", *study, "--sealed", "--reuse").status == 3

    assert holders(rb"traceback \(most") and holders(rb"CELLflu")  # the search can find things
    assert not holders(rb"MARKER")
    assert not holders(rb"CELL(flu|gout)|/1931", but=["model.pkl"])


@pytest.mark.parametrize(
    "arguments",
    [
        "api_key='hush'",
        "apiKey='hush', password=b'hush'",
        "openai_key='HUSHHUSH'",
        "key='hush-1234'",
        "hf_token='hushhush'",
        "auth=('me', 'hush1234')",
        "api_key=tune('hush', 'hush2')",
        "headers={'Authorization': 'Bearer hush12345'}",
        "config={'db': {'password': 'hush2'}}",
        "dsn='postgresql://me:hush@db/x'",
        "url='https://example.org/v1?key=hush'",
        "first='sk-proj-hush4567890123456'",
        """o='{"api_key": "hush1234"}'""",
        "o=[('X-API-Key', 'hush1234')]",
        "o=['X-API-Key: hush1234'], p=['--api-key', 'hush1235'], q='t.py --token hush1236'",
        "cookies={'sessionid': 'hush1234'}",
        "first='hushA1b2C3d4E5f6G7h8I9j0'",
    ],
)
def test_a_secret_is_known_by_its_name_or_its_form(arguments):
    spec = parse_spec(f"m.py:build({arguments}, depth=3)")
    shown = masked(spec, secrets_of(spec))
    assert "hush" not in (shown.name + shown.absolute).lower() and "depth=3" in shown.name


@pytest.mark.parametrize(
    "arguments",
    [
        r"token_pattern='(?u)\w\w+', pattern='token=\w+'",
        "token='word', eos_token='<|endoftext|>', max_tokens=100",
        "key='CustomerID', sort_key='frequency'",
        "key='feature_1', cache_key='run-2024-v2', s3_key='models/v2/w.bin', auth='oauth2'",
        "start_token='startseq', name='sk-learn-logistic-baseline-v2', api_key='ACME_API_KEY'",
        "rules={'password': 'account'}, password_column='PW_1'",
        "revision='c9745ed1d9f207416be6d2e6f8de32d1f16199bf', model='Qwen/Qwen2.5-7B-Instruct'",
        f"credentials={__file__!r}",
    ],
)
def test_harmless_arguments_stay_as_typed(arguments):
    spec = parse_spec(f"m.py:build({arguments})")
    assert masked(spec, secrets_of(spec, {"CustomerID"})) == spec


@given(st.text(max_size=5), st.text(max_size=5))
@pytest.mark.slow
def test_a_pickle_gets_its_secret_back_from_the_environment(before, after):
    value = {"api_key": KEY, "nested": [(before + KEY + after,), KEY.encode()], "other": before}
    content = pickled_without(variables_for(held_secrets([value], ()), "ab12cd"), value)
    assert b"MARKER" not in content
    with pytest.raises(pickle.UnpicklingError):
        pickle.loads(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "EVALTRACK_AB12_API_KEY", KEY)
        assert Credentials().loads(content) == value
        patch.setitem(os.environ, "EVALTRACK_AB12_API_KEY", "")
        with (credentials := Credentials()).required():
            unused = credentials.loads(content)
    assert isinstance(unused["api_key"], str)
    with pytest.raises(LookupError, match="EVALTRACK_AB12_API_KEY"), credentials.required():
        "".join(["Bearer ", unused["api_key"]])


SCATTERED = """
import configparser, json, os, requests
from sklearn.dummy import DummyClassifier

class Client:
    def __init__(self, api_key):
        self.api_key = api_key

class Scattered(DummyClassifier):
    def __init__(self, password=None):
        super().__init__()
        self.password = password

    def fit(self, X, y):
        keys = json.load(open("keys.json"))
        self.client_, self.any_, self.session_ = Client(keys[0]), keys[1], requests.Session()
        self.session_.headers["X-Api-Key"] = keys[2]
        self.ini_ = configparser.ConfigParser()
        self.ini_["db"] = {"password": keys[3]}
        self.features_ = {"token=the": 0, "password": "account", "token": "noun-phrase".upper()}
        return super().fit(X, y)

    def predict(self, X):
        assert self.features_["password"] + self.features_["token"] == "accountNOUN-PHRASE"
        return super().predict(X)

    def call(self):
        password = "marker5inline"
        return Client(api_key="marker6inline"), os.getenv("A_TOKEN", "marker7inline"), password

def build(password):
    return Scattered(password)
"""


@pytest.mark.slow
def test_secrets_that_a_fit_reads_or_the_code_holds_stay_out_of_the_saved_model(client):
    Path("m.py").write_text(SCATTERED)
    Path("keys.json").write_text('["marker1a", "sk-markerBC2345678", "marker3c", "marker4d"]')
    model = ("--model", "s=m.py:build(password=917733551)")
    assert cli("run", "sklearn:iris", *model, "--folds", 2, "--jobs", 1).status == 0
    assert not holders(rb"marker[\dB]|917733551|" + re.escape((917733551).to_bytes(4, "little")))
    assert cli("predict", "s", "sklearn:iris", "--output", "out.csv").status == 0


def test_a_model_whose_secret_cannot_be_taken_out_is_not_pickled():
    with pytest.raises(ValueError, match="secret"):
        pickled_without({KEY: "api_key"}, np.array([KEY.encode()]))
