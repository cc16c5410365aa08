"""A fitted estimator as a model, for its ``match`` and ``save``."""

from dataclasses import replace
from pathlib import Path

from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.models.model import Model
from xmsearch.usercode.code import find


def as_model(matcher: Matcher) -> Model:
    """A model with no preprocessing, whose views are called x and y."""
    widths = getattr(matcher, "n_features_", None)  # a custom method need not record them
    preprocessors = {"x": Preprocessor(), "y": Preprocessor()}
    return Model(matcher, preprocessors, ("x", "y"), (widths[0], widths[1]) if widths else None)


def save_estimator(matcher: Matcher, folder: Path) -> None:
    """Save it, with its source code unless it is built in."""
    code = find(type(matcher), Path.cwd())
    if not code.custom and not hasattr(matcher, "n_features_"):
        raise InputError(f"this {type(matcher).__name__} is not fitted yet")
    replace(as_model(matcher), code=code if code.custom else None).save(folder)
