import json
import pickle
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from tiny_encoder import tiny_default, tiny_folder, write_json

from evaltrack import InputError
from evaltrack._models.embedding.encoder import CachedEncoder, column_vectors
from evaltrack._models.embedding.preset import DEFAULT_COMMIT, DEFAULT_ENCODER, find_encoder
from evaltrack._models.encoding import Encoded
from evaltrack._models.features import VectorFeatures

TEXTS = ["a very good thing", "bad", "the poor thing", "fine " * 40]
REAL_TEXTS = [
    "Senate passes the budget",
    "Ünïcode: naïve CAFÉ, 東京 🙂\tand\na [SEP] mark",
    "?",
    *(" ".join(f"Section {n} amends the act." for n in range(count)) for count in (30, 45, 400)),
]


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    tiny_default(tmp_path / "hub", monkeypatch)
    return find_encoder(DEFAULT_ENCODER).encoder


@pytest.fixture
def folder(tmp_path):
    return tiny_folder(tmp_path / "tiny")


@pytest.mark.parametrize(
    ("name", "revision", "package", "extra"),
    [
        (DEFAULT_ENCODER, None, "onnxruntime", "embedding"),
        (DEFAULT_ENCODER, DEFAULT_COMMIT, "tokenizers", "embedding"),
        (DEFAULT_ENCODER, "0" * 40, "sentence_transformers", "sentence-transformers"),
        ("intfloat/e5-small-v2", None, "sentence_transformers", "sentence-transformers"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, name, revision, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf"pip install 'evaltrack\[{extra}\]'"):
        find_encoder(name, revision)


def test_a_vector_does_not_depend_on_other_texts(encoder):
    together = encoder.vectors(TEXTS * 20)[: len(TEXTS)]
    assert np.array_equal(together, np.concatenate([encoder.vectors([text]) for text in TEXTS]))
    assert np.allclose(np.linalg.norm(together, axis=1), 1)


def test_a_long_text_is_cut(encoder):
    last, beyond, plain = encoder.vectors(["the " * 255 + "bad", "the " * 256 + "bad", "the"])
    assert np.allclose(beyond, plain, atol=1e-5) and not np.allclose(last, plain, atol=1e-5)


def test_each_text_is_encoded_once(encoder, capsys):
    table = pd.DataFrame({"a": ["bad", None, "bad", " "], "b": ["good", "bad", "", "good"]})
    kinds = {"a": "text", "b": "text"}
    first = column_vectors(table, kinds, CachedEncoder(encoder).vectors)
    assert "2 of 2 texts done" in capsys.readouterr().err
    assert np.array_equal(first[0], encoder.vectors(["bad", "good"]))
    assert np.array_equal(first.any(axis=2), [[1, 1], [0, 1], [1, 0], [0, 1]])
    encoder.vectors = pytest.fail
    again = column_vectors(table[::-1], kinds, CachedEncoder(encoder).vectors)
    assert np.array_equal(again[::-1], first)


def test_a_damaged_cache_costs_only_time(encoder, tmp_path, capsys):
    write_json(tmp_path / "cache" / "vectors" / f"{encoder.key}.sqlite", "no database" * 20)
    assert np.array_equal(CachedEncoder(encoder).vectors(TEXTS), encoder.vectors(TEXTS))
    assert capsys.readouterr().err.count("cannot be cached") == 1


def test_a_prompt_goes_before_the_text_and_has_its_own_cache(encoder):
    prompted = find_encoder(DEFAULT_ENCODER, prompt="very ").encoder
    _, expected = CachedEncoder(encoder).vectors(["good", "very good"])
    assert np.array_equal(CachedEncoder(prompted).vectors(["good"]), [expected])


def test_the_cache_asks_only_for_what_the_encoders_of_all_releases_have():
    saved = SimpleNamespace(key="earlier", vectors=lambda texts: np.eye(len(texts)))
    assert np.array_equal(CachedEncoder(saved).vectors(["a", "b", "a"]), np.eye(2)[[0, 1, 0]])


def test_no_network_and_no_folder(encoder, tmp_path):
    shutil.rmtree(tmp_path / "hub")
    with pytest.raises(InputError, match="is not on this machine, and cannot be downloaded"):
        find_encoder(DEFAULT_ENCODER)
    with pytest.raises(InputError, match="There is no folder"):
        find_encoder(str(tmp_path / "absent"))


def test_vectors_are_scaled_on_the_training_rows_and_blanks_stay_zero():
    found = 5 + np.random.default_rng(0).normal(size=(30, 1, 4))
    found[0] = 0
    X = Encoded(np.arange(30.0)[:, None], np.empty((30, 0)), vectors={"key": found})
    features = VectorFeatures(encoder="key").fit(X[np.arange(20)])
    matrix = features.transform(X).toarray()[:, 1:]
    assert not matrix[0].any() and np.allclose(matrix[1:20].mean(axis=0), 0)
    assert np.mean(np.sum(matrix[1:20] ** 2, axis=1)) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "revision", "prompt", "runner"),
    [
        (DEFAULT_ENCODER, DEFAULT_COMMIT, None, "onnxruntime"),
        (DEFAULT_ENCODER, None, "topic: ", "onnxruntime"),
        ("intfloat/e5-small-v2", None, "query: ", "sentence_transformers"),
    ],
)
def test_real_encoders_give_the_librarys_vectors(name, revision, prompt, runner):
    library = pytest.importorskip("sentence_transformers")
    source = find_encoder(name, revision, prompt)
    model = library.SentenceTransformer(name, revision=source.revision)
    expected = model.encode(REAL_TEXTS, prompt=prompt, normalize_embeddings=True)
    assert np.allclose(source.encoder.vectors(REAL_TEXTS), expected, atol=1e-5)
    assert source.params["encoder_library"] == runner
    assert source.params["encoder_pooling"] == "mean"
    assert source.params["encoder_tokens"] == str(model.max_seq_length)


@pytest.mark.slow
def test_a_folders_own_settings_are_followed_and_pickled(tmp_path):
    options = {"prompts": {"own": "very "}, "default_prompt_name": "own", "truncate_dim": 4}
    folder = tiny_folder(tmp_path / "tiny", **options)
    own, other = (find_encoder(str(folder), prompt=each).encoder for each in (None, "the "))
    alone = [own.model.encode(text, normalize_embeddings=True) for text in TEXTS]
    assert np.allclose(own.vectors(TEXTS), alone, atol=1e-6) and len(alone[0]) == 4
    assert own.prompt == "very " and own.key != other.key
    assert not np.allclose(other.vectors(TEXTS), alone, atol=1e-3)
    pickled = pickle.dumps(own)
    shutil.rmtree(folder)
    assert np.array_equal(pickle.loads(pickled).vectors(TEXTS), own.vectors(TEXTS))


@pytest.mark.slow
def test_a_folder_is_known_by_its_content(folder, tmp_path):
    def key(place):
        return find_encoder(str(place)).key

    moved = shutil.copytree(folder, tmp_path / "moved")
    assert key(moved) == key(folder) != key(tiny_folder(tmp_path / "other", seed=1))
    file = moved / "1_Pooling" / "config.json"
    write_json(file, json.loads(file.read_text()) | {"pooling_mode": "max"})
    assert key(moved) != key(folder)


@pytest.mark.slow
def test_weights_that_a_folder_lacks_are_the_same_at_each_load(folder):
    file = folder / "config.json"
    write_json(file, json.loads(file.read_text()) | {"num_hidden_layers": 2})
    first, second = (find_encoder(str(folder)).encoder.vectors(TEXTS) for _ in range(2))
    assert np.array_equal(first, second)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("modules.json", [{"idx": 0, "name": "0", "path": "", "type": "own.Model"}]),
        ("config.json", {"model_type": "own", "auto_map": {"AutoConfig": "own.Model"}}),
        ("model.safetensors", "damaged"),
    ],
)
def test_a_folder_that_is_damaged_or_needs_its_own_code_is_refused(folder, file, content):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    write_json(folder / file, content)
    with pytest.raises(InputError, match="sentence-transformers cannot load"):
        find_encoder(str(folder))
    assert not (folder / "ran").exists()


@pytest.mark.slow
def test_a_library_that_would_run_a_folders_code_is_refused(folder, monkeypatch):
    monkeypatch.setattr("sentence_transformers.__version__", "5.1.0")
    with pytest.raises(InputError, match=r"before version 6.*evaltrack\[sentence-transformers\]"):
        find_encoder(str(folder))
