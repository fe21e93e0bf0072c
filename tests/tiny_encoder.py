"""A folder that holds a tiny BERT with random weights, as sentence-transformers lays one out."""

import json

import numpy as np

WORDS = ["[UNK]", "[CLS]", "good", "fine", "bad", "poor", "thing", "the", "a", "very"]
WIDTH = 8


def write_json(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))


def tiny_encoder(folder, seed=0, pooling="mean_tokens", most_tokens=12):
    config = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2}
    write_json(folder / "config.json", config)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": most_tokens})
    write_json(folder / "1_Pooling/config.json", {f"pooling_mode_{pooling}": True})
    write_json(folder / "modules.json", [{"type": "models.Pooling", "path": "1_Pooling"}])
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    write_json(folder / "tokenizer.json", tokenizer)
    (folder / "model.safetensors").write_bytes(_safetensors(np.random.default_rng(seed)))
    return folder


def _safetensors(rng):
    layer = "encoder.layer.0"
    sizes = {"word": len(WORDS), "position": 16, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (n, WIDTH) for name, n in sizes.items()}
    linear = [f"attention.self.{name}" for name in ("query", "key", "value")]
    for part in (*linear, "attention.output.dense", "intermediate.dense", "output.dense"):
        shapes |= {f"{layer}.{part}.weight": (WIDTH, WIDTH), f"{layer}.{part}.bias": (WIDTH,)}
    for part in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{part}.LayerNorm.{name}": (WIDTH,) for name in ("weight", "bias")}
    index, data = {}, b""
    for name, shape in shapes.items():
        start, data = len(data), data + rng.normal(size=shape).astype("<f4").tobytes()
        index[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(data)]}
    header = json.dumps(index).encode()
    return len(header).to_bytes(8, "little") + header + data
