"""Adam's update as one CUDA kernel, from backend/kernels."""

from typing import Any

from minigrad.backend import Array, kernels
from minigrad.optim.optimizer import Group


def adam_by_kernel(weight: Array, grad: Array, state: dict[str, Any], group: Group, rate: float, eps: float) -> bool:
    """Update the weight and its means, or return False where the kernel does not apply."""
    if not kernels.suit(weight) or group["amsgrad"]:
        return False
    means = [state[name]._array for name in ("exp_avg", "exp_avg_sq")]
    if not all(kernels.suit(x) and x.shape == weight.shape for x in (grad, *means)):  # a kernel checks nothing
        return False
    lr, decay, (beta1, beta2) = float(group["lr"]), float(group["weight_decay"]), map(float, group["betas"])
    shrink, decay = (1 - lr * decay, 0.0) if group["decoupled_weight_decay"] else (1.0, decay)
    kernels.for_each_element("adam_step", [grad], [weight, *means], 1 - beta1, 1 - beta2, rate, eps, shrink, decay)
    return True
