import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from tiny_encoder import tiny_encoder, write_json

from evaltrack import InputError
from evaltrack._models.embedding.cache import CachedEncoder
from evaltrack._models.embedding.encoder import column_vectors
from evaltrack._models.embedding.source import DEFAULT_ENCODER, find_encoder
from evaltrack._models.encoding import Encoded
from evaltrack._models.features import VectorFeatures

TEXTS = ["a very good thing", "bad", "the poor thing", "fine " * 40]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    pytest.importorskip("tokenizers")
    monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(tmp_path / "cache"))
    return tiny_encoder(tmp_path / "tiny")


def vectors(folder, texts):
    return find_encoder(str(folder)).load().vectors(texts)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"pip install 'evaltrack\[embedding\]'"):
        find_encoder(DEFAULT_ENCODER)


def test_a_vector_does_not_depend_on_other_texts(folder):
    together = vectors(folder, TEXTS * 20)[: len(TEXTS)]
    assert np.array_equal(together, np.concatenate([vectors(folder, [text]) for text in TEXTS]))
    assert np.allclose(np.linalg.norm(together, axis=1), 1)


def test_the_models_own_length_and_pooling_are_used(folder):
    short, cut, whole = vectors(folder, ["the " * 11, "the " * 12 + "bad", "the " * 12])
    assert np.array_equal(cut, whole) and not np.allclose(short, whole)
    found = {
        vectors(tiny_encoder(folder, pooling=pooling), TEXTS[:1]).tobytes()
        for pooling in ("mean_tokens", "cls_token", "max_tokens", "lasttoken")
    }
    assert len(found) == 4


def test_a_folder_is_known_by_its_content(folder, tmp_path):
    def key(place):
        return find_encoder(str(place)).key

    assert key(shutil.copytree(folder, tmp_path / "moved")) == (first := key(folder))
    for change in ({"seed": 1}, {"pooling": "cls_token"}, {"most_tokens": 5}):
        assert key(tiny_encoder(folder, **change)) != first


def test_each_text_is_encoded_once(folder, capsys):
    source = find_encoder(str(folder))
    table = pd.DataFrame({"a": ["bad", None, "bad", " "], "b": ["good", "bad", "", "good"]})
    kinds = {"a": "text", "b": "text"}
    first = column_vectors(table, kinds, CachedEncoder(source.key, source.load).vectors)
    assert "2 of 2 texts done" in capsys.readouterr().err
    assert np.array_equal(first[0], vectors(folder, ["bad", "good"]))
    assert np.array_equal(first.any(axis=2), [[1, 1], [0, 1], [1, 0], [0, 1]])
    again = column_vectors(table[::-1], kinds, CachedEncoder(source.key, pytest.fail).vectors)
    assert np.array_equal(again[::-1], first)


def test_a_damaged_cache_costs_only_time(folder, tmp_path, capsys):
    source = find_encoder(str(folder))
    write_json(tmp_path / "cache" / "vectors" / f"{source.key}.sqlite", "no database" * 20)
    found = CachedEncoder(source.key, source.load).vectors(TEXTS)
    assert np.array_equal(found, vectors(folder, TEXTS))
    assert capsys.readouterr().err.count("cannot be cached") == 1


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", {"model_type": "mpnet"}, "has no ONNX weights"),
        ("modules.json", [{"type": "models.Dense", "path": "2"}], "cannot run: 'Dense'"),
        ("modules.json", [{"type": "models.Pooling", "path": "gone"}], "cannot be read"),
        ("1_Pooling/config.json", {"pooling_mode": "weightedmean"}, "pools its tokens by"),
        ("config.json", [], "cannot be read"),
        ("config_sentence_transformers.json", {"truncate_dim": 4}, "truncate_dim"),
        ("tokenizer_config.json", {"truncation_side": "left"}, "truncation_side"),
        ("sentence_bert_config.json", {"tokenizer_args": {"any": 1}}, "tokenizer_args"),
    ],
)
def test_an_encoder_that_cannot_be_used_is_refused(folder, file, content, message):
    write_json(folder / file, content)
    with pytest.raises(InputError, match=message):
        find_encoder(str(folder))


def test_a_prompt_goes_before_the_text_or_is_refused(folder):
    plain, prompted = (find_encoder(str(folder), prompt=each) for each in (None, "very "))
    assert np.array_equal(prompted.load().vectors(["good"]), plain.load().vectors(["very good"]))
    assert plain.key != prompted.key
    write_json(folder / "1_Pooling/config.json", {"pooling_mode": "mean", "include_prompt": False})
    assert find_encoder(str(folder)).key == plain.key
    with pytest.raises(InputError, match="include_prompt"):
        find_encoder(str(folder), prompt="very ")


def test_no_network_and_no_folder(folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder / "hub"))
    with pytest.raises(InputError, match="is not on this machine, and cannot be downloaded"):
        find_encoder(DEFAULT_ENCODER)
    with pytest.raises(InputError, match="There is no folder"):
        find_encoder(str(folder / "absent"))


def test_vectors_are_scaled_on_the_training_rows_and_blanks_stay_zero():
    found = 5 + np.random.default_rng(0).normal(size=(30, 1, 4))
    found[0] = 0
    X = Encoded(np.arange(30.0)[:, None], np.empty((30, 0)), vectors={"key": found})
    features = VectorFeatures(encoder="key").fit(X[np.arange(20)])
    matrix = features.transform(X).toarray()[:, 1:]
    assert not matrix[0].any() and np.allclose(matrix[1:20].mean(axis=0), 0)
    assert np.mean(np.sum(matrix[1:20] ** 2, axis=1)) == pytest.approx(1)


@pytest.mark.slow
def test_the_real_encoder_agrees_with_its_onnx_export():
    pytest.importorskip("tokenizers")
    texts = ["Senate passes the budget", "Lawmakers approve a spending bill", "Yankees win again"]
    own, export = find_encoder(DEFAULT_ENCODER), find_encoder("Xenova/all-MiniLM-L6-v2")
    assert (own.settings.pooling, own.settings.most_tokens) == ("mean", 256)
    found = own.load().vectors(texts)
    assert np.allclose(found, export.load().vectors(texts), atol=1e-5)
    assert found[0] @ found[1] > found[0] @ found[2] + 0.3
