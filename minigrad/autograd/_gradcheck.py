"""PyTorch's gradcheck and gradgradcheck, answered by minigrad.check."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad._refusals import public, refuse
from minigrad.core import Tensor, gradients

EPS, ATOL, RTOL = 1e-6, 1e-5, 1e-3  # PyTorch's defaults


class GradcheckError(RuntimeError):
    """A gradient is wrong, or could not be shown to be right."""


@public
def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = EPS,
    atol: float = ATOL,
    rtol: float = RTOL,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Check the gradients of `func` for the inputs that require grad, and raise the checker's report if one is wrong.

    The checker chooses its own steps and tolerances. If you change `eps`, `atol` or `rtol`, PyTorch's plain test with
    your numbers decides instead. What `check_undefined_grad` and `check_grad_dtypes` ask for always holds: the engine
    fills in missing gradients with zeros, and gives each gradient its tensor's dtype.
    """
    from minigrad.check._classic import check_with_fixed_step
    from minigrad.check._program import Program
    from minigrad.check._tensors import check_program

    if check_batched_grad or check_batched_forward_grad or check_forward_ad or not check_backward_ad:
        refuse("checking forward-mode or batched gradients", "It has reverse mode only, so leave those options out.")
    if nondet_tol or masked:
        refuse("nondet_tol or masked in gradcheck()", "Leave them out: noise is measured, and every tensor is dense.")
    program = Program(func, _as_tuple(inputs), bare=True)
    if (eps, atol, rtol) == (EPS, ATOL, RTOL):
        report = check_program(program, fast_mode)
    else:
        report = check_with_fixed_step(program, eps, atol, rtol)
    if raise_exception and not report.ok:
        raise GradcheckError(str(report))
    return report.ok


@public
def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    eps: float = EPS,
    atol: float = ATOL,
    rtol: float = RTOL,
    gen_non_contig_grad_outputs: bool = False,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    fast_mode: bool = False,
    masked: bool = False,
) -> bool:
    """Check second derivatives: the backward pass is a function of the inputs and `grad_outputs`, so gradcheck that."""
    from minigrad.check._graphs import tensors_in
    from minigrad.check._program import Program

    if gen_non_contig_grad_outputs:
        refuse("gen_non_contig_grad_outputs", "Leave it out: the checker works on copies.")
    inputs = _as_tuple(inputs)
    count = len(inputs)
    if grad_outputs is None:
        program, random = Program(func, inputs, bare=True), np.random.default_rng(0)
        grad_outputs = [program.leaves[0].new_tensor(random.standard_normal(shape)) for shape in program.shapes]
    seeds = [seed.detach().requires_grad_() for seed in tensors_in(grad_outputs)]

    def backward_pass(*arguments: Any) -> list[Tensor]:
        leaves = [x for x in tensors_in(arguments[:count]) if x.requires_grad]
        outputs = [y for y in tensors_in(func(*arguments[:count])) if y.is_floating_point()]
        tracked = [(y, seed) for y, seed in zip(outputs, arguments[count:], strict=True) if y.requires_grad]
        found = gradients([y for y, _ in tracked], [seed for _, seed in tracked], leaves, True, create_graph=True)
        return [found[x] if x in found else x.new_zeros(x.shape) for x in leaves]

    return gradcheck(
        backward_pass,
        (*inputs, *seeds),
        eps=eps,
        atol=atol,
        rtol=rtol,
        raise_exception=raise_exception,
        nondet_tol=nondet_tol,
        check_batched_grad=check_batched_grad,
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
        fast_mode=fast_mode,
        masked=masked,
    )


def _as_tuple(inputs: Any) -> tuple[Any, ...]:
    from minigrad.check._graphs import tensors_in

    inputs = tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)
    if not any(x.requires_grad for x in tensors_in(inputs)):
        raise ValueError("gradcheck needs an input that requires grad. Make it with requires_grad=True.")
    return inputs
