"""A trained network as plain arrays, so that a saved model needs neither PyTorch nor a GPU."""

from dataclasses import dataclass

import numpy as np

from xmsearch.core.blocks import row_blocks
from xmsearch.solvers.scaling import Scaling


@dataclass(frozen=True)
class Network:
    """Affine layers with a ReLU between each two, behind a scaling of the features."""

    scaling: Scaling
    weights: list[np.ndarray]
    """Outputs × inputs, for each layer."""
    biases: list[np.ndarray]

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """The outputs, in float64: in float32, equal rows would get unequal outputs by their place in the matrix."""
        widest = max(max(weight.shape) for weight in self.weights)
        return np.concatenate([self._outputs(rows[block]) for block in row_blocks(len(rows), widest)])

    def _outputs(self, rows: np.ndarray) -> np.ndarray:
        values = self.scaling.transform(rows)
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values = np.maximum(values @ weight.T + bias, 0)
        return values @ self.weights[-1].T + self.biases[-1]

    def then(self, mean: np.ndarray, matrix: np.ndarray) -> "Network":
        """The network whose outputs are (these outputs − mean) · matrix."""
        weight, bias = matrix.T @ self.weights[-1], (self.biases[-1] - mean) @ matrix
        return Network(self.scaling, [*self.weights[:-1], weight], [*self.biases[:-1], bias])
