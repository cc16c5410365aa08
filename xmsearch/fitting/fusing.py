"""A fit that trains nothing: the weighted sum of other fits' scores, or a mixture of their probabilities."""

from collections.abc import Iterator

import numpy as np

from xmsearch.core.dataset import SIDES, other
from xmsearch.evaluation.outputs import Comparison, Outputs
from xmsearch.fitting import keeping
from xmsearch.fitting.judging import Judge
from xmsearch.fitting.mixing import class_scales, mixed_outputs
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Material, Member
from xmsearch.models.fusion import Fusion
from xmsearch.models.mixture import Mixture


class FusedOutputs(Outputs):
    """The members' rows side by side, weighted so that one dot product is the weighted sum of their scores."""

    def __init__(self, material: Material, members: tuple[Member, ...], outputs: list[Outputs]) -> None:
        super().__init__({}, has_gallery=material.split.gallery is not None)
        self._members, self._outputs = members, outputs
        for query in material.dataset.queries:
            parts = [outputs.as_vectors(query, member.comparison) for member, outputs in self._each()]
            asking, offered = self._joined(parts)
            self.arrays[f"test.{query}.{query}"] = asking
            self.arrays[f"{self.gallery}.{other(query)}.{query}"] = offered

    def pair(self, asking: str, offered: str, query: str, measure: str) -> tuple[np.ndarray, np.ndarray]:
        if offered != "train":
            return super().pair(asking, offered, query, measure)
        # An SVM gets the members' own embeddings, without the columns that turn a distance into a dot product.
        return self._joined([outputs.pair(asking, offered, query, m.comparison.measure) for m, outputs in self._each()])

    def _each(self) -> Iterator[tuple]:
        return zip(self._members, self._outputs, strict=True)

    def _joined(self, parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        roots = [member.weight**0.5 for member in self._members]
        asking = np.hstack([root * rows for root, (rows, _) in zip(roots, parts, strict=True)])
        offered = np.hstack([root * rows for root, (_, rows) in zip(roots, parts, strict=True)])
        return asking, offered


def fuse(material: Material, fit: Fit) -> Outcome:
    outcome = Outcome()
    if fit.purpose != "refit":
        parts = [keeping.unpack(kept.outputs) for kept in fit.kept]
        outputs = (
            mixed_outputs(material, parts, fit.mixing) if fit.mixing else FusedOutputs(material, fit.members, parts)
        )
        outcome = Judge(material, fit).outcome(outputs, Comparison(fit.mixing.measure if fit.mixing else "dot"))
        if fit.keep_outputs or keeping.worth_keeping(outputs, fit.purpose, 0):
            outcome.outputs = keeping.pack(outputs)
    if fit.save_model:
        outcome.model = _model(material, fit).files()
    return outcome


def _model(material: Material, fit: Fit) -> Fusion | Mixture:
    models = [keeping.unpack_model(kept.model) for kept in fit.kept]
    if not fit.mixing:
        return Fusion(models, [member.weight for member in fit.members])
    shares: dict[str, list[float]] = {side: fit.mixing.of(side) for side in SIDES}
    return Mixture(models, shares, class_scales(material, fit.mixing.balance), fit.mixing.measure)
