"""Orthogonalised momentum for convolution kernels, which Keras's own Muon leaves to Adam."""

import math
from typing import Any

import keras
from keras import ops

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
MOMENTUM = 0.95


def _orthogonalise(matrix: Any) -> Any:
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (ops.sqrt(ops.sum(ops.square(matrix))) + 1e-7)
    for _ in range(5):
        gram = ops.matmul(ops.transpose(matrix), matrix)
        matrix = a * matrix + ops.matmul(matrix, b * gram + c * ops.matmul(gram, gram))
    return matrix


class KernelMuon(keras.optimizers.Adam):
    """Muon (Jordan et al., 2024) for 3D kernels, scaled to take Adam's learning rate; Adam for everything else."""

    def build(self, variables: list[Any]) -> None:
        if self.built:
            return
        super().build(variables)
        self.kernel_momenta = self.add_optimizer_variables(variables, "kernel_momentum")

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        shape = tuple(variable.shape)
        if len(shape) != 5 or shape[-1] < 8:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self.kernel_momenta[self._get_variable_index(variable)]
        updated = MOMENTUM * momentum + gradient
        self.assign(momentum, updated)
        direction = _orthogonalise(ops.reshape(gradient + MOMENTUM * updated, (-1, shape[-1])))
        scale = 0.2 * math.sqrt(max(math.prod(shape[:-1]), shape[-1]))
        self.assign_sub(variable, learning_rate * scale * ops.reshape(direction, shape))
