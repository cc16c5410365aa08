"""Reads a study file, and says where in it a mistake is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError

from xmsearch.core.errors import InputError, unknown
from xmsearch.study.shipped import locate, shipped
from xmsearch.study.spec import StudySpec

MAX_BYTES = 2**20


@dataclass(frozen=True)
class StudyFile:
    path: Path
    text: str
    spec: StudySpec

    @property
    def base(self) -> Path:
        """What relative paths in the file start from: its folder or, for a shipped study, the current one."""
        return Path.cwd() if self.path in shipped().values() else self.path.resolve().parent

    @contextmanager
    def blaming(self, *keys: str) -> Iterator[None]:
        """Put the file, line and key in front of a mistake that is found inside."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{_place(self.path, self.text, keys)}: {error}") from None


def read_study(study: str | Path) -> StudyFile:
    """``study`` is a file, or the name of a study that comes with xmsearch."""
    path = locate(study)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 2**20} MB, too large for a study file")
    try:
        text = path.read_text("utf-8-sig")
        content = YAML(typ="safe", pure=True).load(text)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it with the UTF-8 encoding") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or " ".join(str(error).split())
        hint = "; indent with spaces, not tabs" if "\\t" in problem else ""
        raise InputError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}{hint}"
        ) from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `datasets:` and `methods:`; `xmsearch init` writes an example")
    try:
        return StudyFile(path, text, StudySpec.model_validate({"name": path.stem} | content))
    except ValidationError as error:
        raise InputError("\n".join(_explain(path, text, error))) from None


def _explain(path: Path, text: str, error: ValidationError) -> list[str]:
    # A misspelt key is also a missing one, and the misspelling is the more useful to hear.
    problems = error.errors()
    misspelt = {problem["loc"][:-1] for problem in problems if problem["type"] == "extra_forbidden"}
    lines: dict[Any, str] = {}
    for problem in problems:
        keys, kind = problem["loc"], problem["type"]
        if keys and keys[-1] in ("int", "float"):  # the members of a union
            keys = keys[:-1]
        if kind == "missing" and keys[:-1] in misspelt:
            continue
        if kind == "invalid_key" or (keys[-1:] == ("[key]",) and isinstance(problem["input"], int | float)):
            message = f"{problem['input']} stands where a key should; write decimals with a point, not a comma"
        elif kind == "extra_forbidden":
            message = unknown("key", keys[-1], _valid_keys(keys[:-1]))
            message += "; a method's parameters go under `params:`" * (len(keys) == 3 and keys[0] == "methods")
        elif kind == "missing":
            message = "this key is required"
        elif kind == "value_error":
            message = str(problem["ctx"]["error"])
        else:
            message = f"{problem['msg'].replace('Input should', 'should')}, not {problem['input']!r:.80}"
        lines.setdefault(keys, f"{_place(path, text, keys)}: {message}")
    return list(lines.values())[:10]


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


def _place(path: Path, text: str, keys: Sequence[Any]) -> str:
    node, line = YAML().load(text), None
    with suppress(KeyError, IndexError, TypeError, AttributeError):
        for key in keys:
            line, node = node.lc.data[key][0] + 1, node[key]
    dotted = ".".join(str(key) for key in keys if key != "[key]")
    return f"{path}{f', line {line}' if line else ''}{f': {dotted}' if dotted else ''}"
