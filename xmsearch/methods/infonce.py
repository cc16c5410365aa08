"""Contrastive heads on fixed features, with the loss of CLIP or of SigLIP."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from xmsearch.core.constraints import POSITIVE
from xmsearch.core.matcher import Training
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.network_base import NetworkMatcher, Objective

if TYPE_CHECKING:
    from torch import Tensor

    from xmsearch.solvers.deep.trainer import Trainer


class InfoNCE(NetworkMatcher):
    """Train a head for each view so that, within a batch, a row is closer to its matches than to the other rows.

    The logits are sᵢⱼ = cos(uᵢ, vⱼ) / τ for the heads' outputs u and v. The ``infonce`` loss is the mean of the
    row-wise and column-wise cross-entropies of softmax(s). The ``siglip`` loss is Σᵢⱼ softplus(−zᵢⱼ(sᵢⱼ + b)) / n,
    where z is 1 for a match and −1 otherwise, and b is learned from −log n. It needs PyTorch.

    Parameters
    ----------
    head : {"linear", "mlp"}
        One affine layer, or two with a ReLU between them.
    loss : {"infonce", "siglip"}
        The loss.
    supervised : bool
        Rows that share a class match too, not only the two rows of a pair. Without labels it has no effect.
    temperature : float
        τ. It is searched, not learned.
    n_components : int
        The width of the shared space.
    n_hidden : int
        The width of an ``mlp`` head's hidden layer.
    dropout : float
        The share of each layer's inputs, the features included, that training sets to 0.
    learning_rate, weight_decay : float
        AdamW's.
    batch_size : int
        The most pairs in a batch.
    epochs : int
        The most passes over the pairs. Each is a step, and a study chooses the best.
    measure : str
        How embeddings are compared.
    random_state : int or None
        Seeds the first weights, the batches and dropout.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> model = InfoNCE(head="linear", epochs=20).fit(X, -X)
    >>> model.similarity(X[:3], -X).argmax(axis=1)
    array([0, 1, 2])
    """

    citation: ClassVar[str] = (
        "Radford et al., Learning transferable visual models from natural language supervision, ICML 2021; "
        "Zhai et al., Sigmoid loss for language image pre-training, ICCV 2023"
    )
    as_published: ClassVar[Mapping[str, Any]] = {"supervised": False, "dropout": 0.0, "measure": "cosine"}
    options: ClassVar = {"head": ("linear", "mlp"), "loss": ("infonce", "siglip"), "supervised": (True, False)}
    constraints: ClassVar = {"temperature": POSITIVE}

    def __init__(
        self,
        *,
        head: str = "mlp",
        loss: str = "infonce",
        supervised: bool = True,
        temperature: float = 0.2,
        n_components: int = 128,
        n_hidden: int = 256,
        dropout: float = 0.2,
        learning_rate: float = 3e-3,
        weight_decay: float = 1.0,
        batch_size: int = 128,
        epochs: int = 100,
        measure: str = "cosine",
        random_state: int | None = 0,
    ) -> None:
        self.head = head
        self.loss = loss
        self.supervised = supervised
        self.temperature = temperature
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.measure = measure
        self.random_state = random_state

    def _objective(self, trainer: "Trainer", data: Training) -> Objective:
        from xmsearch.solvers.deep import losses

        widths = [self.n_hidden, self.n_components] if self.head == "mlp" else [self.n_components]
        head_x, head_y = trainer.head(data.X, widths), trainer.head(data.Y, widths)
        labels = trainer.tensor(data.labels_x if self.supervised else np.arange(len(data.X)))
        bias = trainer.parameter(-math.log(min(self.batch_size, len(data.X))))  # only the siglip loss has one

        def loss_of(batch: "Tensor") -> "Tensor":
            logits = losses.cosines(trainer.forward(head_x, batch), trainer.forward(head_y, batch)) / self.temperature
            matches = losses.share_a_class(labels[batch])
            return losses.siglip(logits + bias, matches) if self.loss == "siglip" else losses.infonce(logits, matches)

        return Objective((head_x, head_y), loss_of)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        space: Space = {name: Choice(cls.options[name]) for name in ("head", "loss")}
        if data.n_classes < data.x.n_samples:
            space["supervised"] = Choice((True, False))
        return space | {"temperature": Range(0.03, 1.0, log=True)} | super().search_space(data)
