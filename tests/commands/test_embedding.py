import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import by_name, cli, process
from tiny_encoder import tiny_encoder

import evaltrack
from evaltrack._data.load import load_dataset
from evaltrack._metrics.losses import ERROR_RATE
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.model import build_models
from evaltrack._options.reading import DataOptions

pytest.importorskip("tokenizers")

TABLE = pd.DataFrame(
    {
        "note": [f"a {'very good' if n % 2 else 'poor'} thing {n}" for n in range(59)] + [None],
        "size": np.arange(60) % 7,
    }
)
LABELS = ["yes" if n % 2 else "no" for n in range(60)]
LOAD_ELSEWHERE = """
import json, pickle, sys
sys.modules["evaltrack"] = sys.modules["huggingface_hub"] = None
import pandas
with open(sys.argv[1], "rb") as file:
    said = pickle.load(file).predict(pandas.read_csv("data.csv"), {"probabilities": True})
print(json.dumps(said["score:yes"].tolist()))
"""


@pytest.fixture(autouse=True)
def _beside_an_encoder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_encoder(tmp_path / "tiny")


def build(*specs, table=TABLE):
    data = load_dataset(table, LABELS, DataOptions())
    return build_models(list(specs), data, Scoring.of(data.rows, ERROR_RATE), 0)


def test_the_fingerprint_follows_the_encoder_and_not_its_place(tmp_path):
    tiny_encoder(tmp_path / "copy")
    tiny_encoder(tmp_path / "other", seed=1)
    specs = [f"embedding(model='{name}', C=tune(1, 9))" for name in ("tiny", "copy", "other")]
    first, copy, other, words = build(*specs, "logistic")
    assert first.config == copy.config != other.config
    assert first.embedding.vectors is copy.embedding.vectors
    assert first.spec == f"embedding(model={str(tmp_path / 'tiny')!r}, C=tune(1, 9))"
    assert words.config == build("logistic")[0].config


@pytest.mark.parametrize(
    ("spec", "columns", "message"),
    [
        ("embedding", ["size"], "needs a column of text"),
        ("embedding(model=tune('a', 'b'))", ["note"], "give a --model for each"),
        ("embedding(model='tiny', revision='main')", ["note"], "takes no `revision`"),
        ("embedding(model='tiny', revison='main')", ["note"], "Did you mean 'revision'"),
    ],
)
def test_bad_specs(spec, columns, message):
    with pytest.raises(evaltrack.InputError, match=message):
        build(spec, table=TABLE[columns])


def test_damaged_weights_are_reported(tmp_path):
    (tmp_path / "tiny" / "model.onnx").write_text("no network")
    with pytest.raises(evaltrack.InputError, match="cannot be run"):
        build("embedding(model='tiny')")


@pytest.mark.slow
def test_the_saved_model_needs_neither_evaltrack_nor_the_folder(client, tmp_path):
    TABLE.assign(y=LABELS).to_csv("data.csv", index=False)
    options = {"target": "y", "jobs": 1, "curve_points": 0, "folds": 3, "sealed": True}
    models = ["default", "tiny=embedding(model='tiny', C=tune(1, 30))"]
    study = by_name(evaltrack.run(models, "data.csv", **options, save="none").to_dict())
    assert study["tiny"]["cv"]["accuracy"]["value"] > 0.9 and "linear-svm" in study
    evaltrack.finalize("tiny", jobs=1, train_on="all")
    shutil.rmtree("tiny")
    done = cli("predict", "tiny", "data.csv", "--output", "out.csv")
    assert done.status == 0 and "texts done" not in done.err, done.err
    (file,) = Path().rglob("model.pkl")
    assert "tokenizers==" in file.with_name("requirements.txt").read_text()
    elsewhere = process(sys.executable, "-c", LOAD_ELSEWHERE, file)
    *scores, of_blank = pd.read_csv("out.csv")["score:yes"]
    assert np.allclose(json.loads(elsewhere.out)[:-1], scores, atol=1e-4) and np.isnan(of_blank)
