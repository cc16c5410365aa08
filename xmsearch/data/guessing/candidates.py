"""What the user's files offer to a study, by the references that a study file would use."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers import arrays, folders, images
from xmsearch.data.readers.formats import suffix_of
from xmsearch.data.readers.header import is_number
from xmsearch.data.readers.library import TEXT_FILES, Library
from xmsearch.data.readers.table import Table
from xmsearch.data.readers.text import TABLE_SUFFIXES
from xmsearch.data.sources.columns import is_prose, prose_columns
from xmsearch.data.spec import FileSpec

_ANY_ENCODER = {"encoder": ["any"]}
_TABLE_START = re.compile(r"(\w+[,;|])+\w+$|\S+\.(jpe?g|png)(#\d+)?[,;|\s]", re.IGNORECASE)
"""A header, or an image's name before its caption."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A variable, a sheet, a folder or a whole file."""

    reference: str
    table: Table
    description: str
    kind: str = "numbers"
    """Or "image" or "text", which need an encoder."""
    options: dict[str, Any] = field(default_factory=dict)
    """What a study file must say for it to be read so."""

    @property
    def name(self) -> str:
        """The variable's name or else the file's."""
        return re.split(r"[:/]", self.reference)[-1]

    @property
    def upright(self) -> Table:
        """The table, or as a column if it is one row of numbers."""
        return self.table.transposed() if len(self.table) == 1 and not self.table.text else self.table

    @property
    def tail(self) -> str:
        """The reference with one folder, which may be what says "train"."""
        return "/".join(self.reference.split("/")[-2:])


@dataclass(frozen=True)
class Unusable:
    """A variable that is no matrix."""

    reference: str
    description: str


def find(references: list[str], base: Path) -> list[Candidate]:
    """What these references, typed in the current folder, offer to a study file in ``base``."""
    here, library, found = Library(Path()), Library(base), {}
    for reference in references:
        path, selector = here.resolve(reference)
        if not Path(reference).is_absolute() and path.anchor == base.anchor:
            path = Path(os.path.relpath(path, base))
        file = path.as_posix() + (f":{selector}" if selector else "")
        for one in contents(FileSpec(file=file), library):
            if isinstance(one, Candidate):
                found[one.reference, one.options.get("text")] = one
    return list(found.values())


def contents(file: FileSpec, library: Library) -> list[Candidate | Unusable]:
    path, selector = library.resolve(file.file)
    if library.holds_variables(path):
        name = file.file.rpartition(":")[0] if selector else file.file
        return [
            _variable(_at(file, f"{name}:{inner}".removesuffix(":")), value, library)
            for variable in ([selector] if selector else library.variables(path))
            for inner, value in arrays.leaves(variable, library.value(path, variable, file.file))
        ]
    files = [file]
    if not selector and library.format(path) == "workbook" and len(library.sheets(path)) > 1:
        files = [_at(file, f"{file.file}:{sheet}") for sheet in library.sheets(path)]
    if not selector and path.is_dir() and _has_images_and_texts(path, library.open(file)[0]):
        files.append(_at(file, f"{file.file}:{TEXT_FILES}"))
    return [candidate for one in files for candidate in _tables(one, library)]


def _at(file: FileSpec, reference: str) -> FileSpec:
    return file.model_copy(update={"file": reference})


def _has_images_and_texts(folder: Path, table: Table) -> bool:
    """Captions beside their images, and not just a README."""
    return table.media is not None and table.media.kind == "image" and 2 * len(folders.text_files(folder)) > len(table)


def _variable(file: FileSpec, value: Any, library: Library) -> Candidate | Unusable:
    description = arrays.describe(value).removeprefix("a ")
    shape = value.shape if isinstance(value, np.ndarray) else ()
    options = {"samples": "columns"} if images.samples_come_last(file.file, shape) else {}
    is_images = sum(size > 4 for size in shape) >= 3
    try:
        table, _ = library.open(file.model_copy(update=options | _ANY_ENCODER) if is_images else file)
    except InputError:
        if isinstance(value, Table) or hasattr(value, "toarray"):
            raise
        return Unusable(file.file, description)
    if is_images:
        return Candidate(file.file, table, f"{description}: {len(table)} images", "image", options)
    if table.turned:
        description += f"; the file stores it as {table.width - 1} × {len(table)}, with samples in columns"
    is_text = table.width == 1 and 0 in table.text and is_prose(table.text[0])
    return Candidate(file.file, table, description, "text" if is_text else "numbers")


def _tables(file: FileSpec, library: Library) -> list[Candidate]:
    """One candidate or, for a table with several columns of sentences, one for each."""
    path, selector = library.resolve(file.file)
    is_plain_text = library.format(path) == "text" and suffix_of(path) not in TABLE_SUFFIXES
    if is_plain_text and not (selector or file.separator):
        lines, _ = library.open(file.model_copy(update=_ANY_ENCODER))
        if _are_documents(lines.text[0]):
            return [Candidate(file.file, lines, f"{len(lines)} documents, one a line", "text")]
    table, _ = library.open(file)
    if table.media is not None:
        what = "images" if table.media.kind == "image" else "documents, one a file"
        return [Candidate(file.file, table, f"{len(table)} {what}", table.media.kind)]
    description = f"{len(table)} × {table.width}"
    prose = prose_columns(table) if table.width - len(table.text) <= 3 else []
    texts = [Candidate(file.file, table, description, "text", {"text": table.option(column)}) for column in prose]
    return texts or [Candidate(file.file, table, description)]


def _are_documents(lines: np.ndarray) -> bool:
    words = [word for line in lines[:100] for word in re.split(r"[\s,;|:]+", line)]
    if 3 * sum(map(is_number, words)) > len(words) or all("\t" in line for line in lines):
        return False
    return is_prose(lines) and not _TABLE_START.match(lines[0])
