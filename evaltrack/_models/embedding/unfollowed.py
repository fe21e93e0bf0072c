"""The settings in an encoder's files that sentence-transformers would follow, and we would not."""

from collections.abc import Iterator
from typing import Any

_ANY = object()
# The keys that are followed or change no vector, and the only values that others may have.
_OF_MODEL = dict.fromkeys(
    ("__version__", "prompts", "default_prompt_name", "similarity_fn_name"), _ANY
) | {"model_type": "SentenceTransformer"}
_OF_TRANSFORMER = dict.fromkeys(("max_seq_length", "do_lower_case", "unpad_inputs"), _ANY) | {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
# tokenizer_config.json overrules these settings of tokenizer.json, by which we go.
_OF_NORMALIZER = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


def unfollowed(
    model: dict[str, Any],
    transformer: dict[str, Any],
    tokenizer_config: dict[str, Any],
    tokenizer: dict[str, Any],
) -> Iterator[str]:
    """Each argument is the content of one file. A setting that is not known counts too."""
    for settings, known in ((model, _OF_MODEL), (transformer, _OF_TRANSFORMER)):
        for key, value in settings.items():
            if value and known.get(key) not in (_ANY, value):
                yield key
    side = tokenizer_config.get("truncation_side") or (tokenizer.get("truncation") or {}).get(
        "direction", "right"
    )
    if side.lower() != "right":
        yield "truncation_side"
    normalizer = tokenizer.get("normalizer") or {}
    if normalizer.get("type") == "BertNormalizer":
        if normalizer.get("strip_accents") is None:
            normalizer = normalizer | {"strip_accents": normalizer.get("lowercase")}
        for key, own in _OF_NORMALIZER.items():
            if tokenizer_config.get(key) not in (None, normalizer.get(own)):
                yield key
