"""What a study file may say."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from xmsearch.core.errors import unknown
from xmsearch.core.space import MAX_POINTS, Choice, Range
from xmsearch.data.spec import DatasetSpec
from xmsearch.evaluation.names import built_in_metric

MAX_TRIALS = 1_000_000
_RESERVED = ("mlflow.db", "mlartifacts")  # they stand beside the studies' folders


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _plain(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d+,\d+(e[-+]?\d+)?", value):
        raise ValueError(f"{value!r} has a decimal comma; write {value.replace(',', '.')}")
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if not (value is None or isinstance(value, bool | int | float | str)):
        raise ValueError(f"expected a number, text, true, false or null, not {value!r}")
    return value


def _metric(value: Any) -> Any:
    """A built-in metric's canonical name. A user's is found later, when the study's folder is known."""
    if callable(value) or (isinstance(value, str) and ":" in value):
        return value
    return built_in_metric(value).name


def _name_or_class(value: Any) -> Any:
    if value is None or isinstance(value, str | type):
        return value
    hint = "; give the class itself, and its parameters under `params`" if hasattr(value, "get_params") else ""
    raise ValueError(f'expected a method\'s name, "file.py:Class" or a class, not a {type(value).__name__}{hint}')


Value = Annotated[Any, AfterValidator(_plain)]
Metric = Annotated[Any, AfterValidator(_metric)]
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,100}$", coerce_numbers_to_str=True)]
Number = Annotated[int | float, BeforeValidator(_plain), Field(allow_inf_nan=False)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class DimensionSpec(_Strict):
    """A range or some choices. A bare list stands for ``{choices: [...]}``."""

    low: Number | None = None
    high: Number | None = None
    log: bool = False
    step: Number | None = None
    points: int | None = Field(default=None, ge=2, le=MAX_POINTS)
    choices: list[Value] | None = Field(default=None, min_length=1, max_length=MAX_POINTS)
    when: dict[str, Annotated[list[Value], BeforeValidator(_listed)]] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        if isinstance(value, Range | Choice):  # in a study given as a dict
            value = {key: part for key, part in vars(value).items() if part is not None}
        if isinstance(value, tuple):
            value = list(value)
        if not isinstance(value, list | dict):
            raise ValueError(f"expected {{low, high}} or {{choices}}, not {value!r}; fixed values go under `params`")
        return {"choices": value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.choices is not None:
            if extra := self.model_fields_set - {"choices", "when"}:
                raise ValueError(f"`choices` cannot stand beside `{min(extra)}`")
            if len({repr(choice) for choice in self.choices}) < len(self.choices):
                raise ValueError(f"a choice is repeated in {self.choices}")
        elif self.low is None or self.high is None:
            raise ValueError("give `low` and `high`, or `choices`")
        elif self.low >= self.high:
            raise ValueError(f"`low` ({self.low}) must be below `high` ({self.high})")
        elif self.log and self.low <= 0:
            raise ValueError(f"a `log` range must start above 0, not at {self.low}")
        elif self.step is not None and (self.log or self.points):
            raise ValueError("`step` cannot stand beside `log` or `points`")
        elif self.step is not None and not 1 - 1e-9 <= (self.high - self.low) / (self.step or -1) <= MAX_POINTS:
            raise ValueError(f"`step` ({self.step}) must cut the range into 1 to {MAX_POINTS:,} parts")
        return self

    def dimension(self, default: Any) -> Range | Choice:
        """``{low: 0, high: 1}`` means real numbers if the parameter's ``default`` is one."""
        if self.low is None or self.high is None:
            return Choice(self.choices or [], when=self.when)
        low = float(self.low) if isinstance(default, float) else self.low
        whole = Range(low, self.high, self.log, self.step, self.points, when=self.when)
        return Range(low, whole.values()[-1], False, self.step, when=self.when) if self.step else whole


class MethodSpec(_Strict):
    use: Annotated[Any, AfterValidator(_name_or_class)] = None
    params: dict[str, Value] = {}
    search: dict[str, DimensionSpec] | None = None
    also_search: dict[str, DimensionSpec] = {}
    published: bool = False
    trials: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    sweep: dict[str, DimensionSpec] = {}
    sweep_grids: list[tuple[str, str]] = []
    datasets: Annotated[list[Name], BeforeValidator(_listed)] | None = None
    cpus: int = Field(default=1, ge=1)
    gpus: float = Field(default=0, ge=0, allow_inf_nan=False)
    patience: int | None = Field(default=None, ge=1)
    save: bool = True
    memory_gb: float | None = Field(default=None, gt=0, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _from_nothing(cls, value: Any) -> Any:
        if isinstance(value, type):
            return {"use": value}
        if isinstance(value, dict) and "hubness" in value and isinstance(value.get("params", {}), dict):
            rest = {key: item for key, item in value.items() if key != "hubness"}
            return rest | {"params": {"hubness": value["hubness"]} | value.get("params", {})}
        return {} if value is None else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if both := self.params.keys() & {*(self.search or ()), *self.also_search}:
            raise ValueError(f"{min(both)!r} is both fixed under `params` and searched")
        for first, second in self.sweep_grids:
            for name in {first, second} - self.sweep.keys():
                raise ValueError("sweep_grids: " + unknown("swept parameter", name, self.sweep))
            if first == second:
                raise ValueError(f"sweep_grids: a grid needs two parameters, not {first!r} twice")
        if any(dimension.when for dimension in self.sweep.values()):
            raise ValueError("`when` does not apply to a sweep")
        return self


class SearchSpec(_Strict):
    trials: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    folds: int | None = Field(default=None, ge=1, le=100)
    sampler: Annotated[Literal["tpe", "random", "qmc", "grid"], BeforeValidator(lambda name: str(name).lower())] = "tpe"
    window: int = Field(default=4, ge=1, le=100_000)
    prune: bool = True
    evidence: float = Field(default=0.95, ge=0.5, lt=1)
    each_repeat: bool = False
    objective: Metric | None = None


class PublishedSpec(_Strict):
    source: str
    dataset: Name
    features: str = ""
    metric: Metric
    scores: dict[Name, dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]]]

    @model_validator(mode="after")
    def _fractions(self) -> Self:
        bounded = isinstance(self.metric, str) and ":" not in self.metric and self.metric != "median_rank"
        for value in (value for scores in self.scores.values() for value in scores.values()):
            if bounded and value > 1:
                raise ValueError(f"{self.metric} is a fraction, so write {value / 100:g} for {value:g}%")
        return self


class StudySpec(_Strict):
    name: Name
    seed: int = 0
    repeats: int = Field(default=10, ge=1, le=1000)
    metrics: Annotated[list[Metric], BeforeValidator(_listed), Field(min_length=1)] = ["map"]
    search: SearchSpec = SearchSpec()
    time_limit: float = Field(default=3600, gt=0, le=1e6)
    tolerance: float = Field(default=0.02, gt=0, lt=1)
    datasets: dict[Name, DatasetSpec] = Field(min_length=1)
    methods: dict[Name, MethodSpec] = Field(min_length=1)
    published: list[PublishedSpec] = []
    upload_examples: bool = False

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        if re.search(r"^[.\s]|[/\\]", name) or name.lower().startswith(_RESERVED):
            raise ValueError(f"{name!r} cannot name a folder beside mlflow.db; avoid slashes and a leading dot")
        return name

    @field_validator("metrics")
    @classmethod
    def _once_each(cls, metrics: list[Any]) -> list[Any]:
        return list(dict.fromkeys(metrics))

    @field_validator("methods", mode="before")
    @classmethod
    def _from_names(cls, value: Any) -> Any:
        names = isinstance(value, list) and all(isinstance(name, str) for name in value)
        return dict.fromkeys(value) if names else value

    @model_validator(mode="after")
    def _datasets_exist(self) -> Self:
        uses = [(f"methods.{key}.datasets", name) for key, spec in self.methods.items() for name in spec.datasets or ()]
        for key, name in uses + [("published", table.dataset) for table in self.published]:
            if name not in self.datasets:
                raise ValueError(f"{key}: {unknown('data set', name, self.datasets)}")
        return self

    @property
    def objective(self) -> Any:
        return self.search.objective or self.metrics[0]
