"""Find an encoder's files, in a folder or on the Hugging Face Hub, and read its settings."""

import contextlib
import hashlib
import importlib.util
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from evaltrack._digest import digest
from evaltrack._errors import InputError, examples
from evaltrack._models.embedding.bert import shape_of
from evaltrack._models.embedding.encoder import POOLINGS, Encoder, Settings
from evaltrack._models.embedding.unfollowed import unfollowed

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_LIBRARIES = ("tokenizers", "onnxruntime", "huggingface_hub")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_ONNX = ("onnx/model.onnx", "model.onnx")
_SAFETENSORS = "model.safetensors"
_TOKENIZER = "tokenizer.json"
_SETTINGS = (
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "*Pooling/config.json",
)
_USUAL_TOKENS = 512
_POOLING_NAMES = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # the same once the vector has length 1
}


@dataclass(frozen=True)
class Source:
    name: str  # on the hub, or a folder's whole path
    revision: str  # the commit, or the hash of a folder's weights and tokenizer
    is_folder: bool
    settings: Settings
    tokenizer: Path
    weights: Path

    @property
    def key(self) -> str:
        return digest(self.revision, asdict(self.settings))

    def load(self) -> Encoder:
        tokenizer = self.tokenizer.read_text(encoding="utf-8")
        return Encoder(self.key, self.settings, tokenizer, self.weights.read_bytes())


def find_encoder(name: str, revision: str | None = None, prompt: str | None = None) -> Source:
    """`prompt` goes before each text, in place of the encoder's default one."""
    if missing := [each for each in _LIBRARIES if importlib.util.find_spec(each) is None]:
        raise InputError(
            f"The model embedding needs {', '.join(missing)}. "
            "Install the extra: pip install 'evaltrack[embedding]'"
        )
    folder = Path(name).expanduser()
    try:
        if folder.is_dir():
            if revision is not None:
                raise InputError(f"The encoder {name!r} is a folder, so it takes no `revision`.")
            return _source(str(folder.resolve()), folder.resolve(), None, prompt)
        if not _HUB_NAME.fullmatch(name):
            raise InputError(f"There is no folder {name!r} (looked for {folder.absolute()}).")
        folder = _download(name, revision, [*_SETTINGS, _TOKENIZER, *_ONNX])
        if not _onnx_in(folder) and shape_of(_json(folder / "config.json")):
            _download(name, folder.name, [_SAFETENSORS])
        return _source(name, folder, folder.name, prompt)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"The files of the encoder {name!r} cannot be read: {type(error).__name__}: {error}"
        ) from None


def _download(name: str, revision: str | None, files: list[str]) -> Path:
    """Without a network, the client gives the copy that it has."""
    from huggingface_hub import snapshot_download

    try:
        with _quiet_if_present(name, revision):
            return Path(snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:  # its HTTP library's errors come through as they are
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        status = getattr(getattr(error, "response", None), "status_code", status)
        wanted = repr(name) + (f" at the revision {revision!r}" if revision else "")
        if status in (401, 403, 404):
            raise InputError(
                f"The encoder {wanted} is no folder, and the Hugging Face Hub does not have it "
                f"or refuses it (HTTP {status}). Check the name. A private model needs HF_TOKEN."
            ) from None
        raise InputError(
            f"The encoder {wanted} is not on this machine, and cannot be downloaded from the "
            f"Hugging Face Hub ({type(error.__cause__ or error).__name__}). Connect once, or copy "
            "its files here and give their folder: embedding(model='FOLDER')."
        ) from None


@contextlib.contextmanager
def _quiet_if_present(name: str, revision: str | None) -> Iterator[None]:
    """The client draws its bars even when it has nothing to fetch."""
    from huggingface_hub import try_to_load_from_cache, utils

    found = (try_to_load_from_cache(name, f, revision=revision) for f in (*_ONNX, _SAFETENSORS))
    with contextlib.ExitStack() as undo:
        if any(isinstance(path, str) for path in found) and not utils.are_progress_bars_disabled():
            utils.disable_progress_bars()
            undo.callback(utils.enable_progress_bars)
        yield


def _source(name: str, folder: Path, commit: str | None, prompt: str | None) -> Source:
    config, onnx = _json(folder / "config.json"), _onnx_in(folder)
    bert = None if onnx else shape_of(config)
    weights, tokenizer = onnx or folder / _SAFETENSORS, folder / _TOKENIZER
    if not (onnx or (bert and weights.is_file())):
        raise InputError(
            f"The encoder {name!r} has no ONNX weights ({' or '.join(_ONNX)}), and is no BERT "
            f"model with a {_SAFETENSORS}. Choose another, or export it to ONNX and give that "
            "folder."
        )
    if not tokenizer.is_file():
        raise InputError(f"The encoder {name!r} has no {_TOKENIZER}.")
    own = _json(folder / "sentence_bert_config.json")
    prompts = _json(folder / "config_sentence_transformers.json")
    if prompt is None:
        prompt = str((prompts.get("prompts") or {}).get(prompts.get("default_prompt_name")) or "")
    of_tokenizer = _json(folder / "tokenizer_config.json"), _json(tokenizer)
    _refuse_settings(name, list(unfollowed(prompts, own, *of_tokenizer)))
    settings = Settings(
        _pooling(name, folder, has_prompt=bool(prompt)),
        int(own.get("max_seq_length") or _most_tokens(folder, config)),
        bool(own.get("do_lower_case")),
        prompt,
        bert,
    )
    revision = commit or digest(_file_hash(weights), _file_hash(tokenizer))
    return Source(name, revision, commit is None, settings, tokenizer, weights)


def _refuse_settings(name: str, keys: list[str]) -> None:
    if keys:
        raise InputError(
            f"The encoder {name!r} sets {examples(keys)}, which evaltrack cannot follow, so its "
            "vectors would be wrong. Choose another, or run it through sentence-transformers in a "
            "model of your own."
        )


def _pooling(name: str, folder: Path, has_prompt: bool) -> str:
    modules = {
        module["type"].rpartition(".")[2]: module["path"]
        for module in _json(folder / "modules.json")
    }
    if others := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise InputError(
            f"The encoder {name!r} has layers that evaltrack cannot run: "
            f"{examples(sorted(others))}. Choose another."
        )
    file = folder / modules.get("Pooling", "1_Pooling") / "config.json"
    if "Pooling" not in modules and not file.is_file():
        return "mean"
    config = json.loads(file.read_bytes())
    if has_prompt and not config.get("include_prompt", True):
        _refuse_settings(name, ["include_prompt"])
    modes = config.get("pooling_mode") or [
        key.removeprefix("pooling_mode_")
        for key, is_on in config.items()
        if key.startswith("pooling_mode_") and is_on
    ]
    modes = [_POOLING_NAMES.get(m, m) for m in ([modes] if isinstance(modes, str) else modes)]
    if len(modes) != 1 or modes[0] not in POOLINGS:
        raise InputError(
            f"The encoder {name!r} pools its tokens by {examples(modes) or 'nothing'}, and "
            f"evaltrack can use one of {examples(POOLINGS)}. Choose another."
        )
    return str(modes[0])


def _most_tokens(folder: Path, config: dict[str, Any]) -> int:
    """A tokenizer that does not know its limit gives a huge one."""
    own = _json(folder / "tokenizer_config.json").get("model_max_length")
    limit = own if own and own < 10**6 else _USUAL_TOKENS
    return int(min(limit, config.get("max_position_embeddings") or limit))


def _onnx_in(folder: Path) -> Path | None:
    return next((folder / name for name in _ONNX if (folder / name).is_file()), None)


def _json(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.is_file() else {}


def _file_hash(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
