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
        momentum = float(group["momentum"])
        if group["weight_decay"]:
            grad = grad + float(group["weight_decay"]) * weight
        if momentum:
            if state.get("momentum_buffer") is None:
                state["momentum_buffer"] = wrap(grad.copy())
                velocity = state["momentum_buffer"]._array
            else:
                velocity = state["momentum_buffer"]._array
                velocity *= momentum
                velocity += (1 - group["dampening"]) * grad
            grad = grad + momentum * velocity if group["nesterov"] else velocity  # Nesterov looks one step ahead
        weight -= float(group["lr"]) * grad
