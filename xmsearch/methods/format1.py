"""Brings the built-in methods of models that earlier versions stored up to date."""

from typing import Any

from xmsearch.core.matcher import Matcher


def upgrade(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """The attributes that today's ``cls`` needs, from those that were stored. A current state is left as it is."""
    if not issubclass(cls, Matcher):
        return state
    family = {f"{base.__module__}:{base.__name__}" for base in cls.__mro__}
    state = dict(state)
    if "xmsearch.methods.cca:CCA" in family and "correlations_" in state:
        state["strengths_"] = state.pop("correlations_")
    if "xmsearch.methods.rlpls:RLPLS" in family and "models_" in state:
        state.setdefault("n_components_", {view: len(model.components) for view, model in state["models_"].items()})
        state.setdefault("sharpness", 0.0)
    if "xmsearch.methods.pls:PLS" in family and "model_" in state:
        state.setdefault("n_components_", len(state["model_"].components))
    return state
