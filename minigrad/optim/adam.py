"""Adam (Kingma and Ba, 2015, algorithm 1) and AdamW (Loshchilov and Hutter, 2019, algorithm 2)."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from minigrad._refusals import public
from minigrad.backend import Array, across_cores
from minigrad.core import wrap
from minigrad.optim.flat import Job, bundled
from minigrad.optim.on_gpu import adam_by_kernel
from minigrad.optim.optimizer import Group, Optimizer, Params, require_non_negative


class Adam(Optimizer):
    """Steps along the running mean of the gradient, divided by the root of the running mean of its square.

        m ← β₁ m + (1 − β₁) g        v ← β₂ v + (1 − β₂) g²        w ← w − lr m̂ / (√v̂ + ε)

    Both means start at 0, so after t steps they fall short by a factor 1 − βᵗ. The hats divide that out.
    """

    @public
    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        decoupled_weight_decay: bool = False,
    ) -> None:
        require_non_negative(lr=lr, eps=eps, weight_decay=weight_decay)
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"Invalid betas: {betas}. They are two numbers, each at least 0 and below 1.")
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay, "amsgrad": amsgrad}
        super().__init__(params, {**settings, "maximize": maximize, "decoupled_weight_decay": decoupled_weight_decay})

    def _update(self, weight: Array, grad: Array, state: dict[str, Any], group: Group) -> None:
        lr, decay, (beta1, beta2) = float(group["lr"]), float(group["weight_decay"]), map(float, group["betas"])
        means = _means_of(group)
        if not state:
            state.update(step=wrap(np.float32(0)), **{name: wrap(np.zeros_like(weight)) for name in means})
        t = state["step"]._array[...] = state["step"]._array.item() + 1
        if adam_by_kernel(weight, grad, state, group, t):
            return

        def update(w: Array, g: Array, m: Array, v: Array, peak: Array = None) -> None:
            if decay and group["decoupled_weight_decay"]:
                w *= 1 - lr * decay
            elif decay:
                g = g + decay * w
            _update_means(m, v, g, beta1, beta2)
            if peak is not None:  # AMSGrad: the divisor never shrinks (Reddi, Kale and Kumar, 2018)
                v = np.maximum(peak, v, out=peak)
            _descend(w, m, v, t, lr, beta1, beta2, float(group["eps"]))

        across_cores(update, weight, grad, *[state[name]._array for name in means], intact=0)

    def _bundled(self, jobs: list[Job], group: Group) -> Iterable[Job]:
        return bundled(jobs, _means_of(group))


def _means_of(group: Group) -> tuple[str, ...]:
    return ("exp_avg", "exp_avg_sq", "max_exp_avg_sq") if group["amsgrad"] else ("exp_avg", "exp_avg_sq")


def _update_means(m: Array, v: Array, g: Array, beta1: float, beta2: float) -> None:
    """Move the running means of the gradient and of its square towards g and g², in place."""
    m *= beta1
    m += (1 - beta1) * g
    square = (1 - beta2) * g  # scaled first: g² alone could overflow
    square *= g
    v *= beta2
    v += square


def _descend(w: Array, m: Array, v: Array, t: float, lr: float, beta1: float, beta2: float, eps: float) -> None:
    """Take step number t, in place. The hats are folded into two numbers, to spare two passes over the arrays."""
    m_shortfall, root_v_shortfall = 1 - beta1**t, math.sqrt(1 - beta2**t)
    divisor = np.sqrt(v)
    divisor += eps * root_v_shortfall
    step = m / divisor
    step *= lr * root_v_shortfall / m_shortfall
    w -= step


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly, rather than passing through the gradient's means."""

    @public
    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize, decoupled_weight_decay=True)
