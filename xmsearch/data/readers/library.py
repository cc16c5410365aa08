"""Finds the file that a reference names, and reads each file once."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from xmsearch.core.errors import InputError, unknown
from xmsearch.data.readers import arrays, columnar, folders, matlab, matrices, records, text
from xmsearch.data.readers.formats import format_of, reading, suffix_of
from xmsearch.data.readers.memory import from_memory
from xmsearch.data.readers.table import Table
from xmsearch.data.spec import FileSpec

TEXT_OPTIONS = ("header", "separator", "decimal", "skip_rows", "encoding")
TEXT_FILES = "txt"
"""``folder:txt`` is the text files of a folder that holds images too."""

_CONTAINERS = {
    "matlab": matlab.read_mat,
    "hdf5": matlab.read_hdf5,
    "npy": matrices.read_npy,
    "npz": matrices.read_npz,
    "safetensors": matrices.read_safetensors,
    "market": matrices.read_market,
}
"""The formats that hold variables. In any other, what follows the colon picks columns."""
_OPTIONS = {
    "text": (*TEXT_OPTIONS, "samples"),
    "workbook": ("header", "decimal", "skip_rows", "samples"),
    "json": ("encoding", "samples"),
    "arff": ("encoding", "samples"),
    "folder": ("encoding", "size"),
    "image": ("size",),
}
"""The options that apply to a format. For the rest, only ``samples`` does."""


class Library:
    """Opens references such as ``d.mat:X{2}`` or ``t.csv:label``. Relative paths start at ``base``."""

    def __init__(self, base: Path) -> None:
        self.base = base
        self._formats: dict[Path, str] = {}
        self._variables: dict[Path, matlab.Variables] = {}
        self._sheets: dict[Path, dict[str, list[str]]] = {}
        self._values: dict[tuple[Path, str], Any] = {}
        self._tables: dict[tuple[Any, ...], Table] = {}

    def resolve(self, reference: str) -> tuple[Path, str]:
        """The file, and what follows its colon. A colon may be part of the path too."""
        cuts = [len(reference), *(at for at in range(len(reference) - 1, 0, -1) if reference[at] == ":")]
        paths = [(self.base / Path(reference[:cut]).expanduser(), reference[cut + 1 :].strip()) for cut in cuts]
        for path, selector in paths:
            if path.exists():
                # A link's own name says the format. In a cache of downloads, its target's does not.
                real = path.resolve()
                return (real if real.is_dir() or real.suffix == path.suffix else path.absolute()), selector
        path = paths[min(1, len(paths) - 1)][0]
        beside = sorted(other.name for other in path.parent.glob("*"))
        hint = unknown("file", path.name, beside).partition("; ")[2].partition("(valid")[0].strip()
        raise InputError(f"{path} does not exist" + (f"; {hint}" if hint else ""))

    def format(self, path: Path) -> str:
        if path not in self._formats:
            self._formats[path] = format_of(path)
        return self._formats[path]

    def holds_variables(self, path: Path) -> bool:
        return self.format(path) in _CONTAINERS

    def variables(self, path: Path) -> list[str]:
        if path not in self._variables:
            if not self.holds_variables(path):
                raise InputError(f"{path} is not a file of variables, such as a .mat file")
            with reading(path):
                self._variables[path] = _CONTAINERS[self.format(path)](path)
        return list(self._variables[path])

    def value(self, path: Path, selector: str, origin: str) -> Any:
        names = self.variables(path)
        if not selector and "X" in names and suffix_of(path) == ".h5ad":
            selector = "X"
        name, steps = arrays.split_selector(origin, selector, names)
        if (path, name) not in self._values:
            with reading(path):
                self._values[path, name] = self._variables[path][name]()
        return arrays.descend(origin, self._values[path, name], steps)

    def sheets(self, path: Path) -> list[str]:
        if path not in self._sheets:
            with reading(path):
                self._sheets[path] = records.read_sheets(path)
        return list(self._sheets[path])

    def _locate(self, reference: str) -> tuple[Path, str, str]:
        """The file, the variable or sheet in it, and the columns that are picked from that."""
        path, selector = self.resolve(reference)
        if self.holds_variables(path):
            return path, selector, ""
        part, _, picked = selector.partition(":")
        if self.format(path) == "folder" and part == TEXT_FILES:
            return path, part, picked
        if self.format(path) != "workbook":
            return path, "", selector
        sheets = self.sheets(path)
        if part in sheets:
            return path, part, picked
        if len(sheets) != 1:
            raise InputError(f"{path} has the sheets {sheets}; name one, as in {path.name}:SHEET or :SHEET:COLUMN")
        return path, sheets[0], selector

    def identity(self, spec: FileSpec) -> tuple[Path | int, str]:
        """Equal for references to the same table."""
        return (id(spec.data), "") if spec.data is not None else self._locate(spec.file)[:2]

    def open(self, spec: FileSpec) -> tuple[Table, str]:
        """The table as it is stored, and the columns that the reference picks from it, if any."""
        if spec.data is not None:
            _check_options(spec, "memory")
            return from_memory(spec.data, spec), ""
        path, part, picked = self._locate(spec.file)
        kind = self.format(path)
        _check_options(spec, kind)
        if kind in _CONTAINERS:
            return self._read_variable(path, part, spec), ""
        origin = spec.file.rpartition(":")[0] if picked else spec.file
        is_table = picked or spec.text is not None or suffix_of(path) in text.TABLE_SUFFIXES
        if kind == "text" and spec.encoder and not is_table:
            kind = "documents"
        key = (path, part, kind, spec.text, *(getattr(spec, option) for option in TEXT_OPTIONS))
        if key not in self._tables:
            with reading(path):
                self._tables[key] = self._read_table(origin, path, part, kind, spec)
        table = self._tables[key]
        if picked and spec.header is None and table.names is None and _heads_a_column(picked, table):
            return self.open(spec.model_copy(update={"header": True}))
        return replace(table, origin=origin), picked

    def _read_variable(self, path: Path, selector: str, spec: FileSpec) -> Table:
        value, is_matlab = self.value(path, selector, spec.file), suffix_of(path) == ".mat"
        with reading(path):
            table = arrays.to_table(value, spec, matlab=is_matlab)
        if is_matlab and (stray := matlab.stray_bytes(path)):
            return replace(table, notes=(f"{path.name}: {stray} stray bytes after the last variable were ignored.",))
        return table

    def _read_table(self, origin: str, path: Path, part: str, kind: str, spec: FileSpec) -> Table:
        if kind in ("folder", "image"):
            return folders.read_folder(origin, path, spec.encoding, texts=part == TEXT_FILES)
        if kind == "workbook":
            return records.from_sheet(origin, self._sheets[path][part], spec)
        if kind == "parquet":
            return columnar.read_parquet(origin, path, spec.text)
        readers = {
            "json": records.read_json,
            "arff": records.read_arff,
            "documents": text.read_documents,
            "text": text.read_table,
        }
        return readers[kind](origin, path, spec)


def _check_options(spec: FileSpec, kind: str) -> None:
    for option in (*TEXT_OPTIONS, "samples", "size"):
        if getattr(spec, option) is not None and option not in _OPTIONS.get(kind, ("samples",)):
            raise InputError(f"{spec.file}: `{option}:` does not apply to this kind of file")


def _heads_a_column(name: str, table: Table) -> bool:
    """Among words, a heading looks like any other row, unless the user names it."""
    return any(cells[0].casefold() == name.casefold() for cells in table.text.values() if len(cells))
