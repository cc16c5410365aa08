"""Finds the file that a reference names, and reads each file once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from xmsearch.core.errors import InputError, unknown
from xmsearch.data.readers import arrays, columnar, images, matlab, text
from xmsearch.data.readers.table import Table
from xmsearch.data.spec import FileSpec

_CONTAINERS = {
    ".mat": matlab.read_mat,
    ".h5": matlab.read_hdf5,
    ".hdf5": matlab.read_hdf5,
    ".npy": arrays.read_numpy,
    ".npz": arrays.read_numpy,
}
_PARQUET = (".parquet", ".pq")
_REFUSED = {
    (".pkl", ".pickle", ".p", ".joblib", ".pt", ".pth"): "a pickle, which can run code; save it with numpy.savez",
    (".xls", ".xlsx", ".ods"): "a workbook; save the sheet as CSV",
    (".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".7z", ".rar"): "an archive; unpack it first",
}
TEXT_OPTIONS = ("header", "separator", "decimal", "skip_rows", "encoding")


class Library:
    def __init__(self, base: Path, *, n_pixels: int | None = None) -> None:
        self.base, self.n_pixels = base, n_pixels
        self._variables: dict[Path, matlab.Variables] = {}
        self._values: dict[tuple[Path, str], Any] = {}
        self._tables: dict[tuple[Any, ...], Table] = {}

    def resolve(self, reference: str) -> tuple[Path, str]:
        """The file, and what follows its colon. A colon may be part of the path too."""
        cuts = [len(reference), *(at for at in range(len(reference) - 1, 0, -1) if reference[at] == ":")]
        paths = [(self.base / Path(reference[:cut]).expanduser(), reference[cut + 1 :].strip()) for cut in cuts]
        for path, selector in paths:
            if path.exists():
                return path.resolve(), selector
        path = paths[min(1, len(paths) - 1)][0]
        beside = sorted(other.name for other in path.parent.glob("*"))
        hint = unknown("file", path.name, beside).partition("; ")[2].partition("(valid")[0].strip()
        raise InputError(f"{path} does not exist" + (f"; {hint}" if hint else ""))

    @staticmethod
    def holds_variables(path: Path) -> bool:
        return path.suffix.lower() in _CONTAINERS and not path.is_dir()

    def variables(self, path: Path) -> list[str]:
        if path not in self._variables:
            with _reading(path):
                self._variables[path] = _CONTAINERS[path.suffix.lower()](path)
        return list(self._variables[path])

    def value(self, path: Path, selector: str, origin: str) -> Any:
        name, steps = arrays.split_selector(origin, selector, self.variables(path))
        if (path, name) not in self._values:
            with _reading(path):
                self._values[path, name] = self._variables[path][name]()
        return arrays.descend(origin, self._values[path, name], steps)

    def identity(self, spec: FileSpec) -> tuple[Path, str]:
        """Equal for references to the same table."""
        path, selector = self.resolve(spec.file)
        return path, selector if self.holds_variables(path) else ""

    def open(self, spec: FileSpec) -> tuple[Table, str]:
        """The table as it is stored, and the columns that the reference picks from it, if any."""
        path, selector = self.resolve(spec.file)
        if self.holds_variables(path):
            _refuse_options(spec, (*TEXT_OPTIONS, "size"))
            value = self.value(path, selector, spec.file)
            with _reading(path):
                return arrays.to_table(spec.file, value, matlab=path.suffix.lower() == ".mat", samples=spec.samples), ""
        origin = spec.file.rpartition(":")[0] if selector else spec.file
        key = (path, spec.size, *(getattr(spec, option) for option in TEXT_OPTIONS))
        if key not in self._tables:
            self._tables[key] = self._read_table(origin, path, spec)
        return replace(self._tables[key], origin=origin), selector

    def _read_table(self, origin: str, path: Path, spec: FileSpec) -> Table:
        if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
            _refuse_options(spec, (*TEXT_OPTIONS, "samples"))
            return images.read_images(origin, path, spec.size**2 if spec.size else self.n_pixels)
        parquet = path.suffix.lower() in _PARQUET
        _refuse_options(spec, (*(TEXT_OPTIONS if parquet else ()), "size"))
        with _reading(path):
            return columnar.read_parquet(origin, path) if parquet else text.read_text(origin, path, spec)


def _refuse_options(spec: FileSpec, options: tuple[str, ...]) -> None:
    for option in options:
        if getattr(spec, option) is not None:
            raise InputError(f"{spec.file}: `{option}:` does not apply to this kind of file")


def _check_start(path: Path) -> None:
    """Names what a failed download leaves in a file's place."""
    with path.open("rb") as stream:
        start = stream.read(64).lstrip().lower()
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data; run `git lfs pull` in its repository")
    if start.startswith((b"<!doctype html", b"<html")):
        raise InputError(f"{path} is a web page, not the data; download the raw file")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty")
    for suffixes, what in _REFUSED.items():
        if path.suffix.lower() in suffixes:
            raise InputError(f"{path} is {what}")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        _check_start(path)
        yield
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission denied") from None
    # The parsers report damage with any exception, from IndexError to zlib's own.
    except Exception as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"{path} is truncated, damaged or not a {path.suffix or 'text'} file ({cause})") from None
