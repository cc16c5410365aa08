"""Reads a study from a file or a dict, and says where in it a mistake is."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from xmsearch.core.errors import InputError, unknown
from xmsearch.study import yaml_text
from xmsearch.study.shipped import locate, shipped
from xmsearch.study.spec import StudySpec

MAX_BYTES = 2**20


@dataclass(frozen=True)
class StudyFile:
    """A checked study, with the text that it came from."""

    path: Path | None
    """None for a study given as a dict."""
    text: str
    """The file's text. For a dict, YAML with a placeholder for each array, class or function."""
    spec: StudySpec

    @property
    def base(self) -> Path:
        """What relative paths start from: the file's folder or, for a dict or a shipped study, the current one."""
        if self.path is None or self.path in shipped().values():
            return Path.cwd()
        return self.path.resolve().parent

    @contextmanager
    def blaming(self, *keys: str) -> Iterator[None]:
        """Put the file, line and key in front of a mistake that is found inside."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{_place(self.path, self.text, keys)}: {error}") from None


def read_study(study: str | Path | Mapping[str, Any]) -> StudyFile:
    """Read and check a study.

    ``study`` is a file, the name of a study that comes with xmsearch, or what a file holds as a dict. A dict may hold
    arrays, data frames, classes and functions too.

    >>> read_study({"datasets": {"digits": {"source": "mfeat"}}, "methods": {"cca": {}}}).spec.name
    'study'
    """
    if isinstance(study, Mapping):
        content = {"name": "study"} | _plain(study)
        return _checked(None, yaml_text.render(content), content)
    if not isinstance(study, str | os.PathLike):
        raise InputError(f"a study is a file's path or a dict, not a {type(study).__name__}")
    path = locate(study)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 2**20} MB, too large for a study file")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it with the UTF-8 encoding") from None
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror})") from None
    content = yaml_text.parse(path, text)
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `datasets:` and `methods:`; `xmsearch init` writes an example")
    return _checked(path, text, {"name": path.stem} | content)


def _plain(value: Any, depth: int = 0) -> Any:
    """A copy with dicts for mappings, text for paths and Python's own numbers for NumPy's. Data is not copied."""
    if depth > yaml_text.MAX_DEPTH:
        raise InputError(f"the study is nested more than {yaml_text.MAX_DEPTH} deep, or holds itself")
    if isinstance(value, Mapping):
        return {key: _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if getattr(value, "shape", None) == () else value


def _checked(path: Path | None, text: str, content: dict[str, Any]) -> StudyFile:
    try:
        return StudyFile(path, text, StudySpec.model_validate(content))
    except ValidationError as error:
        raise InputError("\n".join(_explain(path, text, error))) from None


def _explain(path: Path | None, text: str, error: ValidationError) -> list[str]:
    # A misspelt key is also a missing one, and the misspelling is the more useful to hear.
    problems = error.errors()
    misspelt = {problem["loc"][:-1] for problem in problems if problem["type"] == "extra_forbidden"}
    messages: dict[Any, str] = {}
    for problem in problems:
        keys = problem["loc"]
        if keys and keys[-1] in ("int", "float"):  # the members of a union
            keys = keys[:-1]
        if not (problem["type"] == "missing" and keys[:-1] in misspelt):
            messages.setdefault(keys, _message(problem, keys))
    return [f"{_place(path, text, keys)}: {message}" for keys, message in list(messages.items())[:10]]


def _message(problem: Mapping[str, Any], keys: tuple[Any, ...]) -> str:
    kind, given = problem["type"], problem["input"]
    if kind == "invalid_key" or (keys[-1:] == ("[key]",) and isinstance(given, int | float)):
        return f"{given} stands where a key should; write decimals with a point, not a comma"
    if kind == "extra_forbidden":
        in_method = len(keys) == 3 and keys[0] == "methods"
        hint = "; a method's parameters go under `params:`" if in_method else ""
        return unknown("key", keys[-1], _valid_keys(keys[:-1])) + hint
    if kind == "missing":
        return "this key is required"
    if kind == "value_error":
        return str(problem["ctx"]["error"])
    return f"{problem['msg'].replace('Input should', 'should')}, not {yaml_text.shown(given)!r:.80}"


def _valid_keys(keys: Sequence[Any]) -> list[str]:
    """The fields of the model at this place. Keys that are not fields are names in a mapping, and are passed over."""

    def models(annotation: Any) -> list[type[BaseModel]]:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return [annotation]
        return [model for argument in get_args(annotation) for model in models(argument)]

    model: type[BaseModel] = StudySpec
    named = False
    for key in keys:
        if named or key not in model.model_fields:
            named = False
            continue
        annotation = model.model_fields[key].annotation
        named = str(annotation).startswith("dict[")
        model = next(iter(models(annotation)), model)
    return list(model.model_fields)


def _place(path: Path | None, text: str, keys: Sequence[Any]) -> str:
    dotted = ".".join(str(key) for key in keys if key != "[key]")
    if path is None:
        return dotted or "the study"
    line = yaml_text.line_of(text, keys)
    place = f"{path}, line {line}" if line else str(path)
    return f"{place}: {dotted}" if dotted else place
