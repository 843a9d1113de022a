"""Stochastic gradient descent, with momentum (Sutskever, Martens, Dahl and Hinton, 2013)."""

from typing import Any

from minigrad._refusals import public
from minigrad.backend import Array
from minigrad.core import wrap
from minigrad.optim.optimizer import Group, Optimizer, Params, require_non_negative


class SGD(Optimizer):
    """w ← w − lr g. With momentum μ it steps along a velocity instead, v ← μ v + g."""

    @public
    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        require_non_negative(lr=lr, momentum=momentum, weight_decay=weight_decay)
        if nesterov and (momentum == 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening.")
        settings = {"lr": lr, "momentum": momentum, "dampening": dampening, "weight_decay": weight_decay}
        super().__init__(params, {**settings, "nesterov": nesterov, "maximize": maximize})

    def _update(self, weight: Array, grad: Array, state: dict[str, Any], group: Group) -> None:
        buffer = state.get("momentum_buffer")
        lr, momentum, dampening, decay = (
            float(group[name]) for name in ("lr", "momentum", "dampening", "weight_decay")
        )
        velocity = None if buffer is None else buffer._array
        velocity = _sgd_step(weight, grad, velocity, lr, momentum, dampening, decay, group["nesterov"])
        if velocity is not None and (buffer is None or velocity is not buffer._array):
            state["momentum_buffer"] = wrap(velocity)


def _sgd_step(
    weight: Array,
    grad: Array,
    velocity: Array | None,
    lr: float,
    momentum: float,
    dampening: float,
    weight_decay: float,
    nesterov: bool,
) -> Array | None:
    """Change the weight in place, and return the velocity, which is None until momentum has had its first step."""
    if weight_decay:
        grad = grad + weight_decay * weight
    if momentum:
        if velocity is None:
            velocity = grad.copy()
        else:
            velocity *= momentum
            velocity += (1 - dampening) * grad
        grad = grad + momentum * velocity if nesterov else velocity  # Nesterov looks one step ahead
    weight -= lr * grad
    return velocity
