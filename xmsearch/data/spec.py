"""One entry of a study file's ``datasets:``."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationInfo, field_validator, model_validator

from xmsearch.core.errors import unknown
from xmsearch.data.catalog import SOURCES, source_named

Column = int | str
"""A column's name, or its position: 1 is the first and -1 the last."""
Count = Annotated[int, Field(ge=1, strict=True)]

_SWITCHES = ("sqrt", "unit", "standardize")
_PREPROCESS = (*_SWITCHES, "pca")
_EVERY_SOURCE = ("source", "split", "unpaired", "queries", "preprocess")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class FileSpec(_Strict):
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
        return _options(value, "the given values")

    @field_validator("encoder", mode="before")
    @classmethod
    def _one_encoder(cls, value: Any) -> Any:
        return [os.fspath(value)] if isinstance(value, str | os.PathLike) else value

    @field_validator("columns", "drop", mode="before")
    @classmethod
    def _one_column(cls, value: Any) -> Any:
        return [value] if isinstance(value, int | str) and value != "all" else value


def _options(value: Any, name: str) -> Any:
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


def _by_view(value: dict[Any, Any], key: str) -> dict[str, FileSpec]:
    named = {view: _options(file, f"{key}[{view!r}]") for view, file in value.items()}
    return TypeAdapter(dict[str, FileSpec]).validate_python(named)


class PartSpec(_Strict):
    """Views with their labels: a whole data set, or its training or test part."""

    views: dict[str, FileSpec] | list[str] | None = None
    labels: FileSpec | dict[str, FileSpec] | None = None
    groups: FileSpec | dict[str, FileSpec] | None = None

    # Each validator picks the form itself, so that a mistake gets one error and not one for each form.
    @field_validator("views", mode="before")
    @classmethod
    def _views(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return _by_view(value, "views")
        if value is None or (isinstance(value, list) and all(isinstance(name, str) for name in value)):
            return value
        raise ValueError(f"expected views by name, such as {{image: a.csv, text: b.csv}}, not {value!r}")

    @field_validator("labels", "groups", mode="before")
    @classmethod
    def _shared_or_by_view(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, dict) and "file" not in value:
            return _by_view(value, str(info.field_name))
        return value if value is None else FileSpec.model_validate(_options(value, f"`{info.field_name}`"))

    @property
    def files(self) -> dict[str, FileSpec]:
        return self.views if isinstance(self.views, dict) else {}


class SplitSpec(_Strict):
    """How rows are divided into training and test: drawn anew for each repeat, given, or one class at a time."""

    test_fraction: float = Field(default=1 / 3, gt=0, lt=1)
    unseen_classes: bool = False
    per_class: Count | None = None
    train: FileSpec | None = None
    test: FileSpec | None = None
    index_base: Literal[0, 1] | None = None
    column: FileSpec | None = None
    train_first: Count | None = None
    leave_one_class_out: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [
            ("test_fraction", "unseen_classes", "per_class"),
            ("train", "test", "index_base"),
            ("column",),
            ("train_first",),
            ("leave_one_class_out",),
        ]
        given = self.model_dump(exclude_defaults=True)
        used = [key for kind in kinds if (key := next((key for key in kind if key in given), None))]
        if len(used) > 1:
            raise ValueError(f"{used[0]!r} and {used[1]!r} are different ways to split; keep one")
        if self.index_base is not None and not (self.train or self.test):
            raise ValueError("'index_base' needs 'train' or 'test' indices")
        return self

    @property
    def given(self) -> bool:
        """The user's files say which rows are which."""
        return bool(self.train or self.test or self.column or self.train_first)


class DatasetSpec(PartSpec):
    source: str
    path: str | None = None
    train: PartSpec | None = None
    test: PartSpec | None = None
    id: Column | None = None
    paired: bool | None = None
    classes: list[int | str] | None = Field(default=None, min_length=2)
    skip_unlabelled: bool = False
    split: SplitSpec | None = None
    unpaired: list[Count] | dict[str, Count] | None = None
    queries: list[str] | None = Field(default=None, min_length=1)
    preprocess: dict[str, Any] = {}

    @field_validator("source")
    @classmethod
    def _known_source(cls, value: str) -> str:
        source_named(value)
        return value

    @field_validator("queries", mode="before")
    @classmethod
    def _one_query(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("unpaired", mode="before")
    @classmethod
    def _counts(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return TypeAdapter(dict[str, Count]).validate_python(value)
        if isinstance(value, list | tuple) and len(value) == 2:
            return TypeAdapter(list[Count]).validate_python(value)
        if value is not None:
            raise ValueError(f"expected the samples a class in each view, such as [2, 4], not {value!r}")
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        valid = (*_EVERY_SOURCE, *SOURCES[self.source].keys)
        for key in self.model_dump(exclude_defaults=True):
            if key not in valid:
                raise ValueError(f"{key!r} does not apply to source {self.source!r} (valid: {', '.join(valid[1:])})")
        self._check_parts()
        self._check_views()
        for view in self.view_names:
            self.preprocessing(view)
        return self

    @property
    def parts(self) -> list[PartSpec]:
        return [self.train, self.test] if self.train and self.test else [self]

    @property
    def view_names(self) -> list[str]:
        if isinstance(self.views, list):
            return self.views
        return list(SOURCES[self.source].views or self.parts[0].files)

    @property
    def protocol(self) -> SplitSpec | None:
        """The split in force; None where it comes with the data."""
        default = SOURCES[self.source].split
        if self.split is not None:
            return self.split
        return None if default is None or (self.train and SOURCES[self.source].own_files) else SplitSpec(**default)

    def unpaired_counts(self, x: str, y: str) -> list[int]:
        """Training samples a class in these two views."""
        return [self.unpaired[x], self.unpaired[y]] if isinstance(self.unpaired, dict) else self.unpaired or []

    def preprocessing(self, view: str) -> dict[str, Any]:
        """The view's options: its own, over those for all views, over the source's."""
        options = dict(SOURCES[self.source].preprocess)
        options |= {key: value for key, value in self.preprocess.items() if key not in self.view_names}
        own = self.preprocess.get(view, {})
        if not isinstance(own, dict):
            raise ValueError(f"preprocess: {view!r} takes options, such as {{pca: 80}}, not {own!r}")
        for key, value in (options | own).items():
            if key not in _PREPROCESS:
                raise ValueError("preprocess: " + unknown("key", key, (*_PREPROCESS, *self.view_names)))
            _check_option(key, value)
        return options | own

    def _check_parts(self) -> None:
        if (self.train is None) != (self.test is None):
            raise ValueError("'train' and 'test' go together; to have one set split, give 'views' and 'split'")
        if not (self.train and self.test):
            return
        for key in ("views", "labels", "groups", *(("split",) if SOURCES[self.source].own_files else ())):
            if getattr(self, key) is not None:
                raise ValueError(f"{key!r} cannot stand beside 'train' and 'test'")
        if set(self.train.files) != set(self.test.files):
            raise ValueError(f"'train' has views {list(self.train.files)} but 'test' has {list(self.test.files)}")

    def _check_views(self) -> None:
        source, names = SOURCES[self.source], self.view_names
        for part in self.parts:
            if self.source == "mfeat" and part.files:
                raise ValueError("source 'mfeat' takes 'views' as a list of names, such as [fou, kar]")
            if self.source != "mfeat" and isinstance(part.views, list):
                raise ValueError("'views' needs a file for each name, such as {image: a.csv, text: b.csv}")
            if source.views:
                _check_names("views", part.views or (), (*source.views, *source.other_views))
            for key, value in (("labels", part.labels), ("groups", part.groups)):
                if value is not None and not source.own_files:
                    raise ValueError(f"{key!r} does not apply to source {self.source!r}, which has its own")
                if isinstance(value, dict):
                    _check_names(key, value, names, every=True)
        if len(set(names)) < max(len(names), 2):
            raise ValueError(f"'views' needs two or more different views, not {names}")
        _check_names("queries", self.queries or (), names)
        if isinstance(self.unpaired, dict):
            _check_names("unpaired", self.unpaired, names, every=True)


def _check_names(key: str, given: Any, valid: Any, *, every: bool = False) -> None:
    for name in given:
        if name not in valid:
            raise ValueError(f"{key}: {unknown('view', name, valid)}")
    if every and (missing := [name for name in valid if name not in given]):
        raise ValueError(f"{key}: nothing is given for view {missing[0]!r}")


def _check_option(key: str, value: Any) -> None:
    if key in _SWITCHES and not isinstance(value, bool):
        raise ValueError(f"preprocess: {key!r} is true or false, not {value!r}")
    count = isinstance(value, int) and not isinstance(value, bool) and value >= 1
    if key == "pca" and not (value is None or count or (isinstance(value, float) and 0 < value < 1)):
        raise ValueError(f"preprocess: 'pca' is a number of components, a fraction below 1 or null, not {value!r}")
