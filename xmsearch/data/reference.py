"""How a study refers to a file, or to values in memory."""

import os
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator, model_validator

Column = int | str
"""A column's name, or its position: 1 is the first and -1 the last."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class FileSpec(Strict):
    """Where some values are and how to read them. A bare path, array or data frame stands for ``{file: ...}``."""

    file: str = Field(min_length=1)
    """A reference to a file or, for values in memory, what messages call them."""
    data: Any = Field(default=None, exclude=True, repr=False)
    """The array, sparse matrix, data frame, series or list that was given in place of a file."""
    samples: Literal["rows", "columns"] | None = None
    id: Column | None = None
    label: Column | None = None
    columns: list[Column] | Literal["all"] | None = None
    drop: list[Column] = []
    header: bool | None = None
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    skip_rows: int | None = Field(default=None, ge=0)
    encoding: str | None = None
    label_separator: str | None = Field(default=None, min_length=1)
    size: int | None = Field(default=None, ge=1, le=4096)
    encoder: list[str] | None = Field(default=None, min_length=1)
    text: Column | None = None
    pool: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_reference(cls, value: Any) -> Any:
        return long_form(value, "the given values")

    @field_validator("encoder", mode="before")
    @classmethod
    def _one_encoder(cls, value: Any) -> Any:
        return [os.fspath(value)] if isinstance(value, str | os.PathLike) else value

    @field_validator("columns", "drop", mode="before")
    @classmethod
    def _one_column(cls, value: Any) -> Any:
        return [value] if isinstance(value, int | str) and value != "all" else value


def long_form(value: Any, name: str) -> Any:
    """A reference in its long form. Values in memory go to ``data``, and ``name`` stands for their file."""
    if isinstance(value, FileSpec):
        return value
    options = value if isinstance(value, dict) else {"file": value}
    file = options.get("file")
    if isinstance(file, os.PathLike):
        return options | {"file": os.fspath(file)}
    if isinstance(file, list | tuple | range) or hasattr(file, "shape"):
        return options | {"file": name, "data": file}
    return options


def by_view(value: dict[Any, Any], key: str) -> dict[str, FileSpec]:
    named = {view: long_form(file, f"{key}[{view!r}]") for view, file in value.items()}
    return TypeAdapter(dict[str, FileSpec]).validate_python(named)
