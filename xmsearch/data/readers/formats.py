"""Which format a file has. Its first bytes count for more than its suffix."""

import bz2
import gzip
import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xmsearch.core.errors import InputError
from xmsearch.data.readers import images

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_STREAMED = ("text", "json", "arff", "market", "npy")
"""The formats that are read from start to end, and so may be compressed."""

_SUFFIXES = {
    **dict.fromkeys((".h5", ".hdf5", ".h5ad"), "hdf5"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm"), "workbook"),
    **dict.fromkeys(images.SUFFIXES, "image"),
    ".mat": "matlab",
    ".npy": "npy",
    ".npz": "npz",
    ".safetensors": "safetensors",
    ".mtx": "market",
    ".arff": "arff",
}
_SIGNATURES = {
    rb"\x89HDF": "hdf5",
    rb"MATLAB \d\.\d MAT-file": "matlab",
    rb"\x93NUMPY": "npy",
    rb"PAR1\x15": "parquet",
    rb"\x89PNG|\xff\xd8\xff": "image",
    rb"(?s)PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/)": "workbook",
    rb"(?i)%%?MatrixMarket": "market",
    rb"(?i)(%.*\n\s*)*@relation\s": "arff",
}
_JSON = rb'\{\s*"|\[\s*[\[{]'

_PICKLE = "a pickle, which can run code; save it with numpy.savez or as safetensors"
_ARCHIVE = "an archive; unpack it first"
_R_FILE = "an R file; save it with write.csv or Matrix::writeMM"
_REFUSED_SUFFIXES = {
    **dict.fromkeys((".pkl", ".pickle", ".p", ".joblib", ".pt", ".pth"), _PICKLE),
    **dict.fromkeys((".zip", ".tgz", ".tar", ".7z", ".rar", ".zst"), _ARCHIVE),
    **dict.fromkeys((".xls", ".ods"), "a workbook of a kind that is not read; save it as .xlsx or CSV"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), _R_FILE),
}
_REFUSED_STARTS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data; run `git lfs pull` in its repository",
    rb"(?i)<!doctype html|<html": "a web page, not the data; download the raw file",
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"RD[ABX]\d\n[ABX]\n|X\n\0\0\0": _R_FILE,
    rb"%PDF-|\{\\rtf": "a PDF or RTF document; save its text or table as plain text",
    rb"ARROW1\0|FEA1\0": "a Feather file; save it as Parquet",
    rb"SQLite format 3": "an SQLite database; export its table as CSV",
}
_NO_TABLES = {
    rb"<\?xml|<\w+[ >].*</\w+>": "XML",
    rb"# Created by Octave": "Octave's text format (`save -v7` writes a .mat file)",
    rb"(#.*\n)*[-+\d.,]*( +(qid:\d+ +)?\d+:[-+\d.e]+){2}": "LIBSVM's sparse format",
    rb"#1\.[23]\s*\n\d+\s+\d+": "GCT (`skip_rows: 2` reads its table)",
    rb"##fileformat=": "VCF",
    rb"P[1-3]\s*\n(#.*\n)*\d+ \d+\s*\n|ply\s+format ": "a picture or a mesh in plain text",
    rb"(?i)(@.*\n\s*)+@data": "a time-series or KEEL file",
    rb"\\begin\{(tabular|table)": "LaTeX",
}


def open_bytes(path: Path) -> IO[bytes]:
    """The file's content, decompressed if need be."""
    return _opener(path)(path, "rb")


def _opener(path: Path) -> Any:
    with path.open("rb") as stream:
        start = stream.read(8)
    return next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), open)


def suffix_of(path: Path) -> str:
    """``.csv`` for ``Table.CSV.gz``."""
    name = Path(path.name.strip().lower())
    return Path(name.stem).suffix if name.suffix in _COMPRESSED_SUFFIXES else name.suffix


def _start(path: Path) -> bytes:
    with open_bytes(path) as stream:
        start = stream.read(2**16)
    if not start:
        raise InputError(f"{path} is empty")
    return start.removeprefix(b"\xef\xbb\xbf").lstrip()


def format_of(path: Path) -> str:
    """The name of a format that is read, such as "parquet" or "text". Any other is refused."""
    if path.is_dir():
        return "folder"
    with reading(path):
        start, suffix = _start(path), suffix_of(path)
    if suffix == ".safetensors" and start[8:9] == b"{":
        return "safetensors"  # it starts with a length, which may look like any signature
    refusal = _match(_REFUSED_STARTS, start) or _REFUSED_SUFFIXES.get(suffix)
    if refusal:
        raise InputError(f"{path} is {refusal}")
    kind = _match(_SIGNATURES, start) or _SUFFIXES.get(suffix, "text")
    if kind == "text" and re.match(_JSON, start):
        kind = "json"
    zipped = kind == "text" and start.startswith(b"PK\x03\x04")
    if zipped or (kind not in _STREAMED and _opener(path) is not open):
        raise InputError(f"{path} is {_ARCHIVE}")
    return kind


def refuse_other_text(path: Path) -> None:
    """Text in these formats would pass as a table, with the wrong values."""
    if name := _match(_NO_TABLES, _start(path)[:4096]):
        raise InputError(f"{path} is {name}, not a table; save it as CSV, Matrix Market or .npz")


def _match(patterns: dict[bytes, str], start: bytes) -> str | None:
    return next((value for pattern, value in patterns.items() if re.match(pattern, start)), None)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what a parser raises into a message that names the file."""
    try:
        yield
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission denied") from None
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        raise InputError(f"there is not enough memory to read {path}{detail}") from None
    except ImportError:
        raise
    # The parsers report damage with any exception, from IndexError to zlib's own.
    except Exception as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"{path} is truncated, damaged or not a {path.suffix or 'text'} file ({cause})") from None
