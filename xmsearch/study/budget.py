"""How many trials a search gets when the study file does not say. docs/search.md has the evidence."""

from xmsearch.study.method import Method
from xmsearch.study.spaces import SearchSpace

_WITH_PORTFOLIO = {"classes": 6, "items": 8, "few items": 16}
"""By what the queries look for."""
_SHORT, _LONG = 16, 50
_SETTLE_EARLY = {
    *("pls", "kpls", "bilinear", "eigentransform", "kcca", "procrustes", "csa", "asif"),
    *("lgcfl", "ctsvm", "rkctsvm", "cmfh", "dlfh"),
}
"""Without a portfolio, a short search of these scores about as well as a long one, unless there are few items."""


def default_trials(method: Method, space: SearchSpace) -> int:
    """A few trials are enough only in our own space, and where each tries many settings on its one training."""
    if method.code.custom or method.spec.published or method.stated or not space.refines:
        return _LONG
    if space.has_portfolio:
        return _WITH_PORTFOLIO[space.situation.sought]
    if method.use in _SETTLE_EARLY and not space.situation.few:
        return _SHORT
    return _LONG
