import hashlib
import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import by_name, cli, process
from tiny_encoder import tiny_default, tiny_folder

import evaltrack
from evaltrack._data.load import load_dataset
from evaltrack._digest import digest
from evaltrack._metrics.losses import ERROR_RATE
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.embedding.preset import DEFAULT_COMMIT, DEFAULT_ENCODER, Source
from evaltrack._models.model import build_models
from evaltrack._options.reading import DataOptions

TABLE = pd.DataFrame(
    {
        "note": [f"a {'very good' if n % 2 else 'poor'} thing {n}" for n in range(59)] + [None],
        "size": np.arange(60) % 7,
    }
)
LABELS = ["yes" if n % 2 else "no" for n in range(60)]
LOAD_ELSEWHERE = """
import json, pickle, sys
sys.modules["evaltrack"] = None
import pandas
with open(sys.argv[1], "rb") as file:
    found = pickle.load(file).predict(pandas.read_csv("data.csv"), {"probabilities": True})
assert sys.modules.keys().isdisjoint(sys.argv[2:])
print(json.dumps(found["score:yes"].tolist()))
"""


@pytest.fixture(autouse=True)
def weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(tmp_path / "cache"))
    file = tiny_default(tmp_path / "hub", monkeypatch)
    # Only now that the hub's client is imported, or it would stay offline for later tests.
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return file


def build(*specs, table=TABLE):
    data = load_dataset(table, LABELS, DataOptions())
    return build_models(list(specs), data, Scoring.of(data.rows, ERROR_RATE), 0)


def test_the_recorded_spec_finds_the_default_again_and_workers_get_no_encoder():
    plain, prompted = build("embedding", "prompted=embedding(prompt='very ')")
    assert plain.spec == f"embedding(model={DEFAULT_ENCODER!r}, revision={DEFAULT_COMMIT!r})"
    assert build(plain.spec)[0].config == plain.config != prompted.config
    sent = pickle.loads(pickle.dumps(plain.embedding))
    assert sent.source.encoder is None and np.array_equal(sent.vectors, plain.embedding.vectors)


@pytest.mark.slow
def test_the_fingerprint_follows_the_encoder_and_not_its_place(tmp_path):
    shutil.copytree(tiny_folder(tmp_path / "tiny"), "copy")
    tiny_folder(tmp_path / "other", seed=1)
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
        ("embedding(model='hub', revision='main')", ["note"], "takes no `revision`"),
        ("embedding(revison='main')", ["note"], "Did you mean 'revision'"),
    ],
)
def test_bad_specs(spec, columns, message):
    with pytest.raises(evaltrack.InputError, match=message):
        build(spec, table=TABLE[columns])


def test_damaged_weights_are_reported(weights):
    weights.write_text("no network")
    with pytest.raises(evaltrack.InputError, match="cannot be run"):
        build("embedding")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("encoder", "needed", "absent"),
    [
        (DEFAULT_ENCODER, ["onnxruntime", "tokenizers"], ["torch", "huggingface_hub"]),
        ("tiny", ["sentence-transformers", "transformers", "torch"], ["onnxruntime"]),
    ],
)
def test_the_saved_model_needs_neither_evaltrack_nor_the_folder(
    client, tmp_path, encoder, needed, absent
):
    folder = tiny_folder(tmp_path / "tiny") if encoder == "tiny" else tmp_path / "hub"
    TABLE.assign(y=LABELS).to_csv("data.csv", index=False)
    options = {"target": "y", "jobs": 1, "curve_points": 0, "folds": 3, "sealed": True}
    models = ["default", f"tiny=embedding(model={encoder!r}, prompt='the ', C=tune(1, 30))"]
    study = by_name(evaltrack.run(models, "data.csv", **options, save="none").to_dict())
    assert study["tiny"]["cv"]["accuracy"]["value"] > 0.9 and "linear-svm" in study
    evaltrack.finalize("tiny", jobs=1, train_on="all")
    shutil.rmtree(folder)
    done = cli("predict", "tiny", "data.csv", "--output", "out.csv")
    assert done.status == 0 and "texts done" not in done.err, done.err
    (file,) = Path().rglob("model.pkl")
    lines = file.with_name("requirements.txt").read_text().split()
    pins = {line.partition("==")[0] for line in lines}
    assert pins >= set(needed) and pins.isdisjoint(absent)
    elsewhere = process(sys.executable, "-c", LOAD_ELSEWHERE, file, *absent)
    *scores, of_blank = pd.read_csv("out.csv")["score:yes"]
    assert np.allclose(json.loads(elsewhere.out)[:-1], scores, atol=1e-4) and np.isnan(of_blank)


@pytest.mark.slow
def test_a_run_with_an_earlier_releases_fingerprint_is_refitted_only_as_it_was(client, tmp_path):
    TABLE.assign(y=LABELS).to_csv("data.csv", index=False)
    tiny_folder(tmp_path / "tiny")
    tiny_folder(tmp_path / "other", seed=1)
    with pytest.MonkeyPatch.context() as earlier:
        earlier.setattr("evaltrack._models.embedding.preset.digest", lambda *_: "0" * 32)
        files = (Path("tiny", name) for name in ("model.safetensors", "tokenizer.json"))
        revision = digest(*(hashlib.sha256(file.read_bytes()).hexdigest() for file in files))
        params = {"encoder": "tiny", "encoder_pooling": "mean", "encoder_tokens": "12"}
        earlier.setattr(Source, "params", params | {"encoder_revision": revision})
        options = {"target": "y", "jobs": 1, "curve_points": 0, "folds": 3, "sealed": True}
        evaltrack.run("tiny=embedding(model='tiny', C=tune(1, 30))", "data.csv", **options)
    shutil.move("tiny", "moved")
    for arguments in (
        "model='moved', C=2",
        "model='moved', C=tune(1, 30), prompt='a '",
        "model='other', C=tune(1, 30)",
    ):
        with pytest.raises(evaltrack.InputError, match="is not the one that was sealed"):
            evaltrack.finalize("tiny", jobs=1, model=f"embedding({arguments})")
    done = evaltrack.finalize("tiny", jobs=1, model="embedding(model='moved', C=tune(1, 30))")
    assert by_name(done.to_dict())["tiny"]["held_out"]["accuracy"]["value"] > 0.9
