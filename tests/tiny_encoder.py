"""Tiny encoders with random weights: a stand-in for the default, and folders for the library."""

import json

import numpy as np
import pytest

from evaltrack._models.embedding.preset import EXPORT, EXPORT_COMMIT

WORDS = ["[UNK]", "[PAD]", "good", "fine", "bad", "poor", "thing", "the", "a", "very"]
WIDTH = 8
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {
        "type": "WordLevel",
        "vocab": {word: number for number, word in enumerate(WORDS)},
        "unk_token": "[UNK]",
    },
}
NETWORK = f"""
<ir_version: 8, opset_import: ["" : 14]>
tiny (int64[1, N] input_ids, int64[1, N] attention_mask, int64[1, N] token_type_ids)
    => (float[1, N, {WIDTH}] last_hidden_state) {{ last_hidden_state = Gather(words, input_ids) }}
"""


def write_json(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))


def tiny_default(hub, monkeypatch):
    """Take the default encoder's place in an offline cache of the hub. Returns its ONNX file."""
    import onnx

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub))
    folder = hub / f"models--{EXPORT.replace('/', '--')}" / "snapshots" / EXPORT_COMMIT
    write_json(folder / "tokenizer.json", TOKENIZER)
    network = onnx.parser.parse_model(NETWORK)
    words = np.random.default_rng(0).normal(size=(len(WORDS), WIDTH)).astype(np.float32)
    network.graph.initializer.append(onnx.numpy_helper.from_array(words, "words"))
    (folder / "onnx").mkdir()
    onnx.save(network, folder / "onnx" / "model.onnx")
    return folder / "onnx" / "model.onnx"


def tiny_folder(folder, seed=0, **options):
    """A BERT with a dense layer after its pooling, as sentence-transformers saves it."""
    library = pytest.importorskip("sentence_transformers")
    import torch
    import transformers
    from sentence_transformers.sentence_transformer.modules import Dense

    torch.manual_seed(seed)
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "max_position_embeddings": 12}
    config = transformers.BertConfig(
        vocab_size=len(WORDS), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    transformers.BertModel(config).save_pretrained(folder)
    write_json(folder / "tokenizer.json", TOKENIZER)
    # With padding on the left, a text's positions would depend on the others in its batch.
    transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), pad_token="[PAD]", padding_side="left"
    ).save_pretrained(folder)
    model = library.SentenceTransformer(str(folder), **options)
    model.append(Dense(WIDTH, 6))
    model.save(str(folder), create_model_card=False)
    return folder
