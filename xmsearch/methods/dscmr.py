"""Deep supervised cross-modal retrieval."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from xmsearch.core.constraints import NONNEGATIVE
from xmsearch.core.matcher import Training
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.network_base import NetworkMatcher, Objective

if TYPE_CHECKING:
    from torch import Tensor

    from xmsearch.solvers.deep.trainer import Trainer


class DSCMR(NetworkMatcher):
    """A ReLU layer for each view, then a shared linear layer into the common space, and a shared linear classifier P.

    For embeddings u and v and label indicators l, the loss is the batch's mean of ‖Pu − l‖ + ‖Pv − l‖ + β‖u − v‖,
    plus α times the logistic loss of cos / 2 as the logit of sharing a class, within each view and across them.
    It needs PyTorch.

    Parameters
    ----------
    alpha : float
        α, the weight of the same-class loss.
    beta : float
        β, the weight of the distance within a pair.
    n_components, n_hidden : int
        The widths of the common space and of the ReLU layers. The authors' code has 1024 and 2048.
    dropout : float
        The share of each layer's inputs, the features included, that training sets to 0. 0 is as published.
    learning_rate, weight_decay : float
        AdamW's. The authors' code has 1e-4 and 0.
    batch_size : int
        The most pairs in a batch.
    epochs : int
        The most passes over the pairs. Each is a step, and a study chooses the best on validation rows.
    measure : str
        How embeddings are compared.
    random_state : int or None
        Seeds the first weights, the batches and dropout.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.arange(60) % 3
    >>> X, Y = np.eye(3)[labels], -np.eye(3)[labels]
    >>> DSCMR(epochs=30).fit(X, Y, labels).similarity(X[:3], Y[:3]).argmax(axis=1)
    array([0, 1, 2])
    """

    needs_labels: ClassVar[bool] = True
    citation: ClassVar[str] = "Zhen, Hu, Wang and Peng, Deep supervised cross-modal retrieval, CVPR 2019"
    as_published: ClassVar[Mapping[str, Any]] = {"dropout": 0.0, "weight_decay": 0.0, "measure": "cosine"}
    constraints: ClassVar = {"alpha": NONNEGATIVE, "beta": NONNEGATIVE}

    def __init__(
        self,
        *,
        alpha: float = 1e-3,
        beta: float = 0.1,
        n_components: int = 128,
        n_hidden: int = 256,
        dropout: float = 0.2,
        learning_rate: float = 3e-3,
        weight_decay: float = 1.0,
        batch_size: int = 100,
        epochs: int = 100,
        measure: str = "cosine",
        random_state: int | None = 0,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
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

        common = trainer.layer(self.n_hidden, self.n_components)
        classifier = trainer.layer(self.n_components, data.n_classes)
        head_x, head_y = (trainer.head(rows, [self.n_hidden], shared=[common]) for rows in (data.X, data.Y))
        labels = trainer.tensor(data.labels_x)

        def loss_of(batch: "Tensor") -> "Tensor":
            u, v = trainer.forward(head_x, batch), trainer.forward(head_y, batch)
            targets = losses.indicators(labels[batch], data.n_classes)
            errors = losses.mean_distance(classifier(u), targets) + losses.mean_distance(classifier(v), targets)
            discrimination = losses.discrimination(u, v, losses.share_a_class(labels[batch]))
            return errors + self.alpha * discrimination + self.beta * losses.mean_distance(u, v)

        return Objective((head_x, head_y), loss_of)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {"alpha": Range(1e-3, 10.0, log=True), "beta": Range(0.01, 1.0, log=True)} | super().search_space(data)
