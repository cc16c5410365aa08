"""One entry of a study file's ``datasets:``."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationInfo, field_validator, model_validator

from xmsearch.core.errors import InputError, unknown
from xmsearch.data.catalog import SOURCES, source_named
from xmsearch.data.reference import Column, FileSpec, Strict, by_view, long_form
from xmsearch.features.preprocessing import OPTIONS, check_options

__all__ = ["Column", "DatasetSpec", "FileSpec", "PartSpec", "SplitSpec"]

Count = Annotated[int, Field(ge=1, strict=True)]

_EVERY_SOURCE = ("split", "gallery", "relevant", "train_sizes", "copies", "unpaired", "queries", "preprocess")
_WAYS_TO_SPLIT = (
    ("test_fraction", "unseen_classes", "per_class"),
    ("train", "test", "index_base"),
    ("column",),
    ("train_first",),
    ("leave_one_class_out",),
)


class PartSpec(Strict):
    """Views with what is known of their rows: a whole data set, or the part of it that has one role."""

    views: dict[str, FileSpec] | list[str] | None = None
    items: FileSpec | dict[str, FileSpec] | None = None
    labels: FileSpec | dict[str, FileSpec] | None = None
    groups: FileSpec | dict[str, FileSpec] | None = None

    # Each validator picks the form itself, so that a mistake gets one error and not one for each form.
    @field_validator("views", mode="before")
    @classmethod
    def _views(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return by_view(value, "views")
        if value is None or (isinstance(value, list) and all(isinstance(name, str) for name in value)):
            return value
        shown = repr(value) if isinstance(value, str) else f"a {type(value).__name__}"
        raise ValueError(f"expected views by name, such as {{image: a.csv, text: b.csv}}, not {shown}")

    @field_validator("items", "labels", "groups", mode="before")
    @classmethod
    def _shared_or_by_view(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, dict) and "file" not in value:
            return by_view(value, str(info.field_name))
        return value if value is None else FileSpec.model_validate(long_form(value, f"`{info.field_name}`"))

    @property
    def files(self) -> dict[str, FileSpec]:
        return self.views if isinstance(self.views, dict) else {}

    @property
    def annotations(self) -> dict[str, FileSpec | dict[str, FileSpec]]:
        """Those of ``items``, ``labels`` and ``groups`` that are given."""
        return {key: getattr(self, key) for key in ("items", "labels", "groups") if getattr(self, key) is not None}


class SplitSpec(Strict):
    """How items are divided into training and test: drawn anew for each repeat, given, or one class at a time."""

    test_fraction: float = Field(default=1 / 3, gt=0, lt=1)
    unseen_classes: bool = False
    per_class: Count | None = None
    train: FileSpec | None = None
    test: FileSpec | None = None
    index_base: Literal[0, 1] | None = None
    column: FileSpec | None = None
    train_first: Count | None = None
    leave_one_class_out: bool = False

    @field_validator("train", "test", "column", mode="before")
    @classmethod
    def _reference(cls, value: Any, info: ValidationInfo) -> Any:
        return value if value is None else long_form(value, f"split[{info.field_name!r}]")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        stated = self.model_dump(exclude_defaults=True)
        used = [keys[0] for way in _WAYS_TO_SPLIT if (keys := [key for key in way if key in stated])]
        if len(used) > 1:
            raise ValueError(f"{used[0]!r} and {used[1]!r} are different ways to split; keep one")
        if self.index_base is not None and not (self.train or self.test):
            raise ValueError("'index_base' needs 'train' or 'test' indices")
        return self

    @property
    def given(self) -> bool:
        """The user's files say which rows are which."""
        return bool(self.train or self.test or self.column or self.train_first)

    def over(self, default: "SplitSpec") -> "SplitSpec":
        """This split, with whatever it leaves unsaid taken from a source's own."""
        if self.given or self.leave_one_class_out:
            return self
        if default.leave_one_class_out:
            if not self.model_fields_set:
                return default
            default = SplitSpec(unseen_classes=True)
        return default.model_copy(update={key: getattr(self, key) for key in self.model_fields_set})


class DatasetSpec(PartSpec):
    """A source, with the protocol under which it is scored. ``docs/data.md`` explains each key."""

    source: str
    path: str | None = None
    subset: str | None = None
    encoder: dict[str, list[str]] = Field(default_factory=dict)
    pool: bool = False
    train: PartSpec | None = None
    validation: PartSpec | None = None
    test: PartSpec | None = None
    gallery: PartSpec | Literal["train"] | None = None
    id: Column | None = None
    paired: bool | None = None
    copies: bool | dict[str, bool] | None = None
    relevant: Literal["class", "item"] | None = None
    classes: list[int | str] | None = Field(default=None, min_length=2)
    skip_unlabelled: bool = False
    split: SplitSpec | None = None
    train_sizes: list[Annotated[int, Field(ge=2)]] | None = Field(default=None, min_length=1, max_length=100)
    unpaired: list[Count] | dict[str, Count] | None = None
    queries: list[str] | None = Field(default=None, min_length=1)
    preprocess: dict[str, Any] = Field(default_factory=dict)

    @field_validator("source")
    @classmethod
    def _known_source(cls, value: str) -> str:
        source_named(value)
        return value

    @field_validator("queries", "train_sizes", mode="before")
    @classmethod
    def _one_of_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int) else value

    @field_validator("encoder", mode="before")
    @classmethod
    def _encoders(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError(f"expected encoders by view, such as {{image: hog, text: tfidf}}, not {value!r}")
        return {view: [names] if isinstance(names, str) else names for view, names in value.items()}

    @field_validator("gallery", mode="before")
    @classmethod
    def _part_or_train(cls, value: Any) -> Any:
        if isinstance(value, dict | PartSpec):
            return PartSpec.model_validate(value)
        if value is None or (isinstance(value, str) and value == "train"):
            return value
        raise ValueError(f"expected `train`, or a part such as {{views: ..., labels: ...}}, not {value!r}")

    @field_validator("copies", mode="before")
    @classmethod
    def _switch_or_by_view(cls, value: Any) -> Any:
        return TypeAdapter(dict[str, bool] if isinstance(value, dict) else bool | None).validate_python(value)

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
        source = SOURCES[self.source]
        valid = (*_EVERY_SOURCE, *source.keys)
        for key in self.model_dump(exclude_defaults=True, exclude={"source"}):
            if key not in valid:
                raise ValueError(f"{key!r} does not apply to source {self.source!r} (valid: {', '.join(valid)})")
        if self.subset is not None and self.subset not in source.subsets:
            raise ValueError(unknown("subset", self.subset, source.subsets))
        if self.split is not None and source.split is not None:
            self.split = self.split.over(SplitSpec(**source.split))
        self._check_parts()
        self._check_views()
        self._check_protocol()
        for view in self.view_names:
            self.preprocessing(view)
        return self

    @property
    def parts(self) -> dict[str, PartSpec]:
        """The parts by role, in the order in which their rows are stacked. A data set without parts is one, ``""``."""
        roles = {role: getattr(self, role) for role in ("train", "validation", "test", "gallery")}
        return {role: part for role, part in roles.items() if isinstance(part, PartSpec)} or {"": self}

    @property
    def view_names(self) -> list[str]:
        if isinstance(self.views, list):
            return self.views
        return list(SOURCES[self.source].views or (self.train or self).files)

    @property
    def protocol(self) -> SplitSpec | None:
        """The split in force; None where it comes with the data."""
        source = SOURCES[self.source]
        if self.split is not None:
            return self.split
        return None if source.split is None or (self.train and source.own_files) else SplitSpec(**source.split)

    def encoders(self, view: str) -> list[str]:
        """The encoders of a view of texts or images. Empty for a view of numbers."""
        source = SOURCES[self.source]
        if source.own_files:
            return (self.train or self).files[view].encoder or []
        return self.encoder.get(view) or ([source.encoders[view]] if view in source.encoders else [])

    def has_copies(self, view: str) -> bool | None:
        """Whether equal rows of a view are copies of one thing. None where the study does not say."""
        return self.copies.get(view) if isinstance(self.copies, dict) else self.copies

    def unpaired_counts(self, x: str, y: str) -> list[int]:
        """Training samples a class in these two views."""
        return [self.unpaired[x], self.unpaired[y]] if isinstance(self.unpaired, dict) else self.unpaired or []

    def preprocessing(self, view: str) -> dict[str, Any]:
        """The options that are stated for a view: its own, over those for all views, over the source's."""
        own = self.preprocess.get(view, {})
        if not isinstance(own, dict):
            raise ValueError(f"preprocess: {view!r} takes options, such as {{pca: 80}}, not {own!r}")
        shared = {key: value for key, value in self.preprocess.items() if key not in self.view_names}
        options = {**SOURCES[self.source].preprocess, **shared, **own}
        for key in shared.keys() - set(OPTIONS):
            raise ValueError("preprocess: " + unknown("key", key, (*OPTIONS, *self.view_names)))
        try:
            check_options(options)
        except InputError as error:
            raise ValueError(f"preprocess: {error}") from None
        return options

    def _check_parts(self) -> None:
        own_files = SOURCES[self.source].own_files
        if isinstance(self.gallery, PartSpec) and not own_files:
            raise ValueError(f"source {self.source!r} has its own rows, so its 'gallery' can only be `train`")
        if self.train is None or self.test is None:
            if "" not in self.parts:
                raise ValueError(
                    "'train' and 'test' go together, and the other parts need both; "
                    "to have one set split, give 'views' and 'split'"
                )
            return
        for key in ("views", "items", "labels", "groups", *(("split",) if own_files else ())):
            if getattr(self, key) is not None:
                raise ValueError(f"{key!r} cannot stand beside 'train' and 'test'")
        for role, part in self.parts.items():
            if set(part.files) != set(self.train.files):
                raise ValueError(f"'train' has views {list(self.train.files)} but {role!r} has {list(part.files)}")
            for name, file in part.files.items():
                if file.encoder != self.train.files[name].encoder:
                    raise ValueError(f"view {name!r} needs the same 'encoder' in 'train' and {role!r}")

    def _check_views(self) -> None:
        source, names = SOURCES[self.source], self.view_names
        for part in self.parts.values():
            if self.source == "mfeat" and part.files:
                raise ValueError("source 'mfeat' takes 'views' as a list of names, such as [fou, kar]")
            if self.source != "mfeat" and isinstance(part.views, list):
                raise ValueError("'views' needs a file for each name, such as {image: a.csv, text: b.csv}")
            if source.views:
                _check_names("views", part.views or (), (*source.views, *source.other_views))
            has_ids = "items" in part.annotations or self.id is not None or any(f.id for f in part.files.values())
            for key, value in part.annotations.items():
                if not source.own_files:
                    raise ValueError(f"{key!r} does not apply to source {self.source!r}, which has its own")
                if isinstance(value, dict):
                    _check_names(key, value, names, every=not has_ids)
        if len(set(names)) < max(len(names), 2):
            raise ValueError(f"'views' needs two or more different views, not {names}")
        _check_names("queries", self.queries or (), names)
        _check_names("encoder", self.encoder, names)
        if isinstance(self.copies, dict):
            _check_names("copies", self.copies, names)
        if isinstance(self.unpaired, dict):
            _check_names("unpaired", self.unpaired, names, every=True)

    def _check_protocol(self) -> None:
        if self.train_sizes and self.unpaired:
            raise ValueError("'train_sizes' and 'unpaired' both cut the training set down; keep one")
        if self.split and self.split.given and not SOURCES[self.source].own_files:
            raise ValueError(
                f"source {self.source!r} cannot be split by a list, a column or `train_first`; "
                "to choose the rows yourself, read its files with `source: files`"
            )
        protocol = self.protocol or SplitSpec()
        unseen = protocol.unseen_classes or protocol.leave_one_class_out
        if self.gallery == "train" and (unseen or self.relevant == "item"):
            reason = "the test classes are unseen" if unseen else "`relevant: item` looks for a query's partner"
            raise ValueError(f"`gallery: train` holds nothing relevant, since {reason}")


def _check_names(key: str, given: Iterable[str], valid: Collection[str], *, every: bool = False) -> None:
    for name in given:
        if name not in valid:
            raise ValueError(f"{key}: {unknown('view', name, valid)}")
    if every and (missing := [name for name in valid if name not in given]):
        raise ValueError(f"{key}: nothing is given for view {missing[0]!r}")
