"""Adam's update as one CUDA kernel, from backend/kernels."""

import math
from typing import Any

from minigrad.backend import Array, kernels
from minigrad.optim.optimizer import Group


def adam_by_kernel(weight: Array, grad: Array, state: dict[str, Any], group: Group, t: float) -> bool:
    """Take step number t in place, or return False where the kernel does not apply."""
    if not kernels.suit(weight) or group["amsgrad"]:
        return False
    means = [state[name]._array for name in ("exp_avg", "exp_avg_sq")]
    if not all(kernels.suit(x) and x.shape == weight.shape for x in (grad, *means)):  # a kernel checks nothing
        return False
    lr, decay, (beta1, beta2) = float(group["lr"]), float(group["weight_decay"]), map(float, group["betas"])
    shrink, decay = (1 - lr * decay, 0.0) if group["decoupled_weight_decay"] else (1.0, decay)
    root_v_shortfall = math.sqrt(1 - beta2**t)
    rate, eps = lr * root_v_shortfall / (1 - beta1**t), float(group["eps"]) * root_v_shortfall
    kernels.for_each_element("adam_step", [grad], [weight, *means], 1 - beta1, 1 - beta2, rate, eps, shrink, decay)
    return True
