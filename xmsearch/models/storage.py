"""The files of a saved model or index: a JSON header, and the arrays that it names and vouches for."""

import io
import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from xmsearch import __version__
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.core.hashing import digest
from xmsearch.models.deserialise import Reader
from xmsearch.models.serialise import Writer

FORMAT = 2


@dataclass(frozen=True)
class Layout:
    """The names of one kind of folder's files."""

    noun: str
    header: str
    arrays: str
    tensors: str

    def pack(self, content: dict[str, Any], writer: Writer) -> dict[str, bytes]:
        """The files, by name. ``content`` holds what ``writer`` wrote."""
        packed = io.BytesIO()
        np.savez(packed, *writer.arrays)
        files = {self.arrays: packed.getvalue()}
        if writer.tensors:
            from xmsearch.models.tensors import pack_tensors

            files[self.tensors] = pack_tensors(writer.tensors)
        content = content | {"files": {name: xxhash.xxh3_128_hexdigest(data) for name, data in files.items()}}
        header = {"format": FORMAT, "xmsearch": __version__, "checksum": digest(content), **content}
        return {self.header: json.dumps(header).encode(), **files}

    @contextmanager
    def unpacked(self, files: Mapping[str, bytes], origin: str, trusted: bool) -> Iterator[tuple[Any, Reader]]:
        """The header, and a reader for its values. Whatever goes wrong inside becomes a message."""
        try:
            header = json.loads(files[self.header])
            if header["format"] > FORMAT:
                raise InputError(f"{origin} has {self.noun} format {header['format']}; upgrade xmsearch to open it")
            for name, checksum in header.get("files", {}).items():
                if name not in files:
                    raise InputError(f"{origin} lacks its {name}; copy the whole folder")
                if xxhash.xxh3_128_hexdigest(files[name]) != checksum:
                    raise InputError(f"{origin}: {name} is damaged, or belongs to another {self.noun}")
            yield header, self._reader(header, files, trusted)
            content = {key: value for key, value in header.items() if key not in ("format", "xmsearch", "checksum")}
            if header["format"] > 1 and digest(content) != header["checksum"]:
                raise InputError(f"{origin}: {self.header} is damaged, or was edited")
        except (XmsearchError, MemoryError):
            raise
        except ModuleNotFoundError as error:
            raise InputError(f"{origin} needs the module {error.name}, which is not installed") from None
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise InputError(f"{origin} is not a saved {self.noun}, or it is damaged ({reason})") from error

    def _reader(self, header: dict[str, Any], files: Mapping[str, bytes], trusted: bool) -> Reader:
        with np.load(io.BytesIO(files[self.arrays]), allow_pickle=False) as packed:
            arrays = [packed[f"arr_{place}"] for place in range(len(packed))]
        if self.tensors not in header.get("files", {}):
            return Reader(arrays, [], trusted=trusted)
        from xmsearch.models.tensors import unpack_tensors

        return Reader(arrays, unpack_tensors(files[self.tensors]), trusted=trusted)

    def read(self, folder: Path) -> dict[str, bytes]:
        if not (folder / self.header).is_file():
            advice = "see models/ in a study's folder" if self is MODEL else "`xmsearch index` makes one"
            raise InputError(f"{folder} is not a saved {self.noun}: it has no {self.header} ({advice})")
        paths = [folder / name for name in (self.header, self.arrays, self.tensors)]
        try:
            return {path.name: path.read_bytes() for path in paths if path.is_file()}
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None

    def own_files(self, folder: Path) -> set[str]:
        """The names of what an earlier save left in the folder."""
        try:
            header = json.loads((folder / self.header).read_bytes())
            if not {"format", "xmsearch"} <= set(header):
                return set()
            return {self.header, self.arrays} | {self.tensors} & set(header.get("files", ()))
        except (OSError, ValueError, TypeError, AttributeError):
            return set()

    def check_room(self, folder: Path, names: set[str]) -> None:
        """Refuse to overwrite anything but an earlier save."""
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, but the {self.noun} is saved as a folder")
        for name in sorted(names - self.own_files(folder)):
            if (folder / name).exists():
                raise InputError(f"{folder / name} is not part of a saved {self.noun}; choose another folder")

    def write(self, folder: Path, files: Mapping[str, bytes]) -> None:
        """Replace an earlier save, if there is one, and touch nothing else. With no files, only remove it."""
        self.check_room(folder, set(files))
        outdated = self.own_files(folder) - set(files)
        # The header goes first, since it is what marks the rest as ours after a kill.
        drafts = {name: folder / f".{name}.{uuid.uuid4().hex}" for name in sorted(files, key=self.header.__ne__)}
        try:
            for name, draft in drafts.items():
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(files[name])
            for name, draft in drafts.items():
                draft.replace(folder / name)
            for name in outdated:
                (folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"the {self.noun} cannot be saved in {folder}: {error.strerror}") from None
        finally:
            for draft in filter(Path.exists, drafts.values()):
                draft.unlink()


MODEL = Layout("model", "model.json", "arrays.npz", "tensors.safetensors")
INDEX = Layout("index", "index.json", "index.npz", "index.safetensors")
