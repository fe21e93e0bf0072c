"""The encoder of one `embedding` model, and its vectors for the study's rows."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._models.embedding.cache import CachedEncoder
from evaltrack._models.embedding.encoder import Encoder, column_vectors
from evaltrack._models.embedding.source import DEFAULT_ENCODER, Source, find_encoder
from evaltrack._models.spec import Spec, with_arguments

ENCODER_ARGUMENTS = ("model", "revision", "prompt")


@dataclass(frozen=True, eq=False)
class Embedding:
    """Workers get the vectors, and so need neither the encoder nor its libraries."""

    source: Source
    vectors: np.ndarray = field(repr=False)  # by row, text column and dimension

    @property
    def params(self) -> dict[str, str]:
        source = self.source
        return {
            "encoder": Path(source.name).name if source.is_folder else source.name,
            "encoder_revision": source.revision,
            "encoder_pooling": source.settings.pooling,
            "encoder_tokens": str(source.settings.most_tokens),
        } | ({"encoder_prompt": source.settings.prompt} if source.settings.prompt else {})

    def pinned(self, spec: Spec) -> str:
        """The spec that finds this very encoder again: from any folder, and after an update."""
        source = self.source
        revision = {} if source.is_folder else {"revision": source.revision}
        return with_arguments(spec, {"model": source.name, **revision})


class Embeddings:
    """Those of one study. Models with the same encoder share one."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._sources: dict[tuple[Any, ...], Source] = {}
        self._by_key: dict[str, Embedding] = {}

    def source(self, spec: Spec) -> Source:
        if "text" not in self._dataset.kinds.values():
            raise InputError(
                "The model embedding needs a column of text, and no feature was read as text. "
                "Name one with --text COL."
            )
        given = {key: spec.arguments[key] for key in ENCODER_ARGUMENTS if key in spec.arguments}
        for key, value in given.items():
            if not (isinstance(value, str) and value.strip()):
                raise InputError(
                    f"The `{key}` of embedding is one text in quotes, not {value!r}. To compare "
                    "encoders, give a --model for each."
                )
        wanted = given.get("model", DEFAULT_ENCODER), given.get("revision"), given.get("prompt")
        if wanted not in self._sources:
            self._sources[wanted] = find_encoder(*wanted)
        return self._sources[wanted]

    def of(self, spec: Spec) -> Embedding:
        source = self.source(spec)
        if source.key not in self._by_key:
            self._by_key[source.key] = Embedding(source, self._vectors(source))
        return dataclasses.replace(self._by_key[source.key], source=source)

    def _vectors(self, source: Source) -> np.ndarray:
        table, kinds = self._dataset.table, self._dataset.kinds

        def load() -> Encoder:
            columns = examples(name for name in kinds if kinds[name] == "text")
            note(f"Encoding {columns} with {source.name}.")
            return source.load()

        try:
            return column_vectors(table, kinds, CachedEncoder(source.key, load).vectors)
        except Exception as error:  # its libraries raise plain exceptions
            reason = " ".join(str(error).split())[:300]
            raise InputError(
                f"The encoder {source.name!r} cannot be run ({type(error).__name__}: {reason})."
            ) from None
