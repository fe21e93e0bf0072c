"""Find the encoder of an `embedding` model, and its vectors for the study's rows."""

import contextlib
import dataclasses
import glob
import hashlib
import importlib.util
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples
from evaltrack._models.embedding.encoder import (
    CachedEncoder,
    Encoder,
    OnnxEncoder,
    TorchEncoder,
    column_vectors,
    sentence_transformer,
)
from evaltrack._models.spec import Spec, with_arguments

ENCODER_ARGUMENTS = ("model", "revision", "prompt")
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_COMMIT = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
# The same weights in ONNX. A slow test shows that these two commits give the same vectors.
EXPORT = "Xenova/all-MiniLM-L6-v2"
EXPORT_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


@dataclass(frozen=True, eq=False)
class Source:
    """An encoder, and where it came from."""

    name: str  # on the hub, or a folder's whole path
    revision: str  # the commit, or the hash of a folder's files
    key: str
    encoder: Encoder

    def __getstate__(self) -> dict[str, Any]:
        """Workers get the vectors, and so need neither the encoder nor its libraries."""
        return vars(self) | {"encoder": None}

    @property
    def params(self) -> dict[str, str]:
        encoder = self.encoder
        return {
            "encoder": Path(self.name).name if Path(self.name).is_absolute() else self.name,
            "encoder_revision": self.revision,
            "encoder_library": encoder.packages[0],
            "encoder_pooling": encoder.pooling,
            "encoder_tokens": str(encoder.most_tokens),
        } | ({"encoder_prompt": encoder.prompt} if encoder.prompt else {})

    def pinned(self, spec: Spec) -> str:
        """The spec that finds this very encoder again: from any folder, and after an update."""
        revision = {} if Path(self.name).is_absolute() else {"revision": self.revision}
        return with_arguments(spec, {"model": self.name, **revision})


@dataclass(frozen=True, eq=False)
class Embedding:
    """An encoder's vectors for the rows of a study."""

    source: Source
    vectors: np.ndarray = field(repr=False)  # by row, text column and dimension
    seconds: float | None  # for a row, without the cache. None if that kept no times.
    saved_bytes: int


class Embeddings:
    """The encoders of one study. Models with the same encoder share its vectors."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._sources: dict[tuple[Any, ...], Source] = {}
        self._found: dict[str, Embedding] = {}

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
        source, table, kinds = self.source(spec), self._dataset.table, self._dataset.kinds
        if source.key not in self._found:
            columns = examples(name for name in kinds if kinds[name] == "text")
            cached = CachedEncoder(source.encoder, f"Encoding {columns} with {source.name}.")
            with _as_input_error(f"The encoder {source.name!r} cannot be run"):
                vectors = column_vectors(table, kinds, cached.vectors)
            seconds = cached.seconds and cached.seconds / len(table)
            self._found[source.key] = Embedding(
                source, vectors, seconds, source.encoder.saved_bytes
            )
        return dataclasses.replace(self._found[source.key], source=source)


def find_encoder(name: str, revision: str | None = None, prompt: str | None = None) -> Source:
    """`prompt` goes before each text, in place of the encoder's default one."""
    folder = Path(name).expanduser()
    if is_folder := folder.is_dir():
        if revision is not None:
            raise InputError(f"The encoder {name!r} is a folder, so it takes no `revision`.")
        name = str(folder.resolve())
    elif not _HUB_NAME.fullmatch(name):
        raise InputError(f"There is no folder {name!r} (looked for {folder.absolute()}).")
    if name == DEFAULT_ENCODER and revision in (None, DEFAULT_COMMIT):
        return _default(prompt or "")
    _require("sentence-transformers", _described(name, revision), "sentence_transformers")
    commit = None if is_folder else _commit(name, revision)
    advice = " Give one that has weights for PyTorch, and needs no code of its own."
    with _as_input_error(f"sentence-transformers cannot load the encoder {name!r}", advice):
        model = sentence_transformer(name, revision=commit)
        revision = commit or digest(file_hashes(name))
    prompt = prompt or model.prompts.get(model.default_prompt_name) or ""
    key = digest("sentence-transformers", revision, prompt)
    return Source(name, revision, key, TorchEncoder(key, prompt, model))


def _default(prompt: str) -> Source:
    _require("embedding", "The model embedding", *OnnxEncoder.packages, "huggingface_hub")
    tokenizer = _download(EXPORT, EXPORT_COMMIT, "tokenizer.json").read_text(encoding="utf-8")
    weights = _download(EXPORT, EXPORT_COMMIT, "onnx/model.onnx").read_bytes()
    key = digest("onnxruntime", EXPORT_COMMIT, prompt)
    encoder = OnnxEncoder(key, prompt, tokenizer, weights)
    return Source(DEFAULT_ENCODER, DEFAULT_COMMIT, key, encoder)


def _described(name: str, revision: str | None) -> str:
    return f"The encoder {name!r}" + (f" at the revision {revision!r}" if revision else "")


def _require(extra: str, who: str, *packages: str) -> None:
    if missing := [each for each in packages if importlib.util.find_spec(each) is None]:
        raise InputError(
            f"{who} needs {', '.join(missing)}. Install the extra: pip install 'evaltrack[{extra}]'"
        )


def _commit(name: str, revision: str | None) -> str:
    try:
        return _download(name, revision, "modules.json").parent.name
    except InputError:  # a plain model of transformers has none
        return _download(name, revision, "config.json").parent.name


def _download(name: str, revision: str | None, file: str) -> Path:
    """The file, in a folder named by its commit. Without a network, it is the client's copy."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # its HTTP library's errors come through as they are
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        status = getattr(getattr(error, "response", None), "status_code", status)
        if status in (401, 403, 404):
            raise InputError(
                f"{_described(name, revision)} is no folder, and the Hugging Face Hub does not "
                f"have its {file} or refuses it (HTTP {status}). Check the name. A private model "
                "needs HF_TOKEN."
            ) from None
        raise InputError(
            f"{_described(name, revision)} is not on this machine, and cannot be downloaded from "
            f"the Hugging Face Hub ({type(error.__cause__ or error).__name__}). Connect once, or "
            "copy the hub's cache, ~/.cache/huggingface, from a machine that has."
        ) from None


def file_hashes(folder: str) -> dict[str, str]:
    """Of all files but hidden ones, since only the library knows which of them it reads."""
    hashes = {}
    # Unlike Path.rglob, this follows links to folders.
    for name in glob.glob("**", root_dir=folder, recursive=True):  # noqa: PTH207
        if Path(folder, name).is_file():
            with Path(folder, name).open("rb") as file:
                hashes[Path(name).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


@contextlib.contextmanager
def _as_input_error(what: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the libraries raise plain exceptions
        reason = " ".join(str(error).split())[:400]
        raise InputError(f"{what} ({type(error).__name__}: {reason}).{advice}") from None
