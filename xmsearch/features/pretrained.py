"""Hugging Face models as encoders: finding their files, and telling one set of weights from another.

Nothing here imports PyTorch, so a study whose features are all in the cache starts without it.
"""

from contextlib import nullcontext, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError, unknown
from xmsearch.core.hashing import digest
from xmsearch.features.content import file_key
from xmsearch.features.encoders import Encoder, WeightsMissing

POOLINGS = ("cls", "mean", "cls+mean")
_WEIGHTS = ("model.safetensors", "model-*.safetensors", "model.safetensors.index.json")
_TOKENIZER = ("tokenizer*.json", "vocab.*", "*.model", "*.spm")
_PROCESSOR = ("preprocessor_config.json", "processor_config.json")
_SETTINGS = ("config.json", "modules.json", "sentence_*_config.json", "config_sentence_transformers.json")
_TOKENIZER_EXTRAS = ("merges.txt", "bpe.codes", "special_tokens_map.json", "added_tokens.json")
_FILES = (*_WEIGHTS, *_TOKENIZER, *_PROCESSOR, *_SETTINGS, *_TOKENIZER_EXTRAS)
"""All that is downloaded or read: no pickle, and no code."""
_MODULE_FOLDERS = "[0-9]*_*"
"""Where sentence-transformers keeps the steps that follow the network, such as ``1_Pooling``."""


@dataclass(frozen=True, eq=False)
class Pretrained(Encoder):
    """A Hugging Face model. Its ``revision`` is a hash of its files, so a copy in another folder is the same."""

    source: str
    """The model's name on the Hub, or its folder's absolute path."""
    commit: str | None
    """On the Hub; None for a folder."""
    files: dict[str, str]
    """The hash of each file that the features depend on."""
    pooling: str | None = None
    """One of ``POOLINGS``, in place of the model's own."""

    uses_gpu = True

    @property
    def version(self) -> str:
        return f"commit {self.commit[:7]}" if self.commit else f"files {self.revision[:7]}"

    @property
    def chunk(self) -> int:  # type: ignore[override]
        return 32 if self.kind == "image" else 256

    def encode(self, values: list[Any]) -> np.ndarray:
        folder = self.folder()
        from xmsearch.features.networks import load_network

        return load_network(folder, self.kind, self.pooling, "modules.json" in self.files, self.revision).encode(values)

    def folder(self) -> Path:
        """Where this machine has the very files that the encoder was found with."""
        try:
            _require_deep(self.name)
            folder = self._hub_folder() if self.commit else self._own_folder()
            changed = [name for name, key in self.files.items() if file_key(folder / name).hex() != key]
        except InputError as error:
            raise WeightsMissing(str(error)) from None
        if changed:
            raise WeightsMissing(
                f"{folder / changed[0]} is not the file that encoder {self.name} had when the model was trained, and "
                "other weights would give wrong scores; restore it, or run the study again"
            )
        return folder

    def _hub_folder(self) -> Path:
        from huggingface_hub import snapshot_download

        wanted: dict[str, Any] = {"revision": self.commit, "allow_patterns": list(self.files)}
        with suppress(OSError, ValueError):
            folder = Path(snapshot_download(self.source, local_files_only=True, **wanted))
            if all((folder / name).is_file() for name in self.files):
                return folder
        try:
            return Path(snapshot_download(self.source, **wanted))
        except (OSError, ValueError) as error:
            raise InputError(
                f"encoder {self.name} is needed at commit {self.commit}, which is not in Hugging Face's cache and "
                f"could not be downloaded: {_first_line(error)}"
            ) from None

    def _own_folder(self) -> Path:
        """Where it was or, for a saved model that has moved, under its name in the working folder."""
        written = self.name.removesuffix(f"#{self.pooling}")
        for folder in (Path(self.source), Path(written).expanduser(), Path(Path(self.source).name)):
            if folder.is_dir():
                return folder.resolve()
        raise InputError(f"encoder {self.name} is no longer at {self.source}; copy its folder to the working folder")


def find_pretrained(name: str, kind: str, base: Path) -> Pretrained:
    """From a folder, or ``owner/model`` on the Hub with an optional ``@revision``. ``#pooling`` may follow either."""
    source, _, pooling = name.rpartition("#")
    if not source or (base / name).is_dir():
        source, pooling = name, ""
    if pooling and pooling not in POOLINGS:
        raise InputError(unknown("pooling", pooling, POOLINGS))
    folder = (base / Path(source).expanduser()).resolve()
    if not folder.is_dir() and (source.startswith((".", "~")) or Path(source).is_absolute()):
        raise InputError(f"the encoder's folder {folder} does not exist")
    _require_deep(name)
    if folder.is_dir():
        source, commit = str(folder), None
    else:
        source, _, wanted = source.partition("@")
        folder = _snapshot(source, wanted or None, kind)
        commit = folder.name
    if lack := _lack(folder, kind):
        raise InputError(f"encoder {name} {lack}")
    files = {file.relative_to(folder).as_posix(): file_key(file).hex() for file in _files(folder, _FILES)}
    return Pretrained(name, kind, digest(files, pooling), source, commit, files, pooling or None)


def _require_deep(name: str) -> None:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise InputError(
            f"encoder {name!r} is not tfidf, hog or file.py:function, so it is taken for a Hugging Face model, which "
            'needs PyTorch and Transformers: run `pip install ".[deep]"` in your copy of xmsearch'
        )


def _files(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    candidates = sorted([*folder.iterdir(), *folder.glob(f"{_MODULE_FOLDERS}/*")])
    return [file for file in candidates if file.is_file() and any(fnmatch(file.name, each) for each in patterns)]


def _lack(folder: Path, kind: str) -> str | None:
    """Why the folder's model cannot encode this kind, if it cannot."""
    if not _files(folder, ("config.json",)):
        return "is not a Transformers model: it has no config.json"
    if not _files(folder, _WEIGHTS):
        return (
            "has no model.safetensors. Other formats are pickles, which can run code; if you trust this one, "
            "convert it with Transformers' save_pretrained and name that folder"
        )
    if kind == "text" and not _files(folder, _TOKENIZER):
        return "cannot encode texts: it has no tokenizer"
    from_timm = b'"pretrained_cfg"' in _files(folder, ("config.json",))[-1].read_bytes()  # it holds the preprocessing
    if kind == "image" and not (from_timm or _files(folder, _PROCESSOR)):
        return "cannot encode images: it has no preprocessor_config.json"
    return None


def _snapshot(repository: str, revision: str | None, kind: str) -> Path:
    """The model's folder in Hugging Face's cache. A version that is there is used, without asking for a newer one."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    steps = ["config.json", "modules.json", f"{_MODULE_FOLDERS}/config.json"]
    cached = None
    with suppress(OSError, ValueError):
        cached = Path(snapshot_download(repository, revision=revision, allow_patterns=steps, local_files_only=True))
    usable = cached if cached is not None and not _lack(cached, kind) else None
    # Transformers downloads a sentence model without its modules.json, so only the Hub knows that a model has none.
    if usable and _files(usable, ("modules.json", *_PROCESSOR)):
        return usable
    patterns = [*_FILES, *(f"{_MODULE_FOLDERS}/{pattern}" for pattern in _FILES)]
    try:
        with disable_progress_bars() if usable else nullcontext():
            revision = cached.name if cached else revision
            return Path(snapshot_download(repository, revision=revision, allow_patterns=patterns))
    except (OSError, ValueError) as error:
        if usable:
            return usable
        raise InputError(
            f"encoder {repository!r} is not tfidf, hog, file.py:function or a folder, and it could not be downloaded "
            f"from Hugging Face: {_first_line(error)}"
        ) from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
