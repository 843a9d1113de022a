"""Every op against PyTorch and against finite differences, and the proof that none is left out."""

import inspect

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad
from minigrad.core import Observer, Op
from minigrad.ops import fused
from minigrad.ops.fused.base import Fused
from minigrad.ops.methods import Methods
from tests.ops.cases import CASES
from tests.oracle import assert_agrees, assert_same, to_numpy

# These have no gradient to check. test_creation.py, test_sampling.py, test_convert.py and tests/core/ cover them.
NO_GRADIENT = """allclose equal item tolist numpy register_hook retain_grad detach_ bernoulli multinomial uniform_
normal_ bernoulli_ random_ squeeze_ unsqueeze_ new_zeros new_ones new_empty new_full new_tensor"""
ALIASES = "clip clip_ swapaxes concat concatenate view_as reshape_as expand_as"
IN_PLACE = sorted(name for name in CASES if f"{name}_" in set(vars(Methods)) - set(NO_GRADIENT.split()))


@pytest.mark.parametrize("name", sorted(CASES))
@given(data=st.data())
def test_op_in_float64(name, device, data):
    program, *arrays = CASES[name](data.draw, name)
    assert_agrees(program, *arrays, device=device)


@pytest.mark.parametrize("name", sorted(CASES))
@settings(max_examples=4)
@given(data=st.data())
def test_op_in_float32(name, device, data):
    program, *arrays = CASES[name](data.draw, name)
    arrays = [x.astype(np.float32) if x.dtype.kind == "f" else x for x in arrays]
    assert_agrees(program, *arrays, device=device, smooth=False, second=False)


@pytest.mark.parametrize("name", IN_PLACE)
def test_in_place_form_is_made_from_the_checked_op(name):
    assert getattr(minigrad.Tensor, f"{name}_").__wrapped__ is getattr(minigrad.Tensor, name)


def test_aliases(device):
    def program(lib, x):
        joined = [lib.concat([x, x]), lib.concatenate([x, x], axis=1), x.swapaxes(0, 1)]
        return [*joined, x.clip(0), (x * 1).clip_(0), x.view_as(x.T), x.T.reshape_as(x), x[:1].expand_as(x)]

    assert_agrees(program, np.arange(6.0).reshape(2, 3) - 2.5, device=device)


def test_every_function_has_a_case():
    makers = (
        "creation",
        "sampling",
        "promotion",
        "dtypes",
        "protocols",
        "_storage",
        "_modes",
        minigrad.set_float32_matmul_precision.__module__,
    )
    functions = [name for name in minigrad.__all__ if inspect.isfunction(getattr(minigrad, name))]
    offered = {name for name in functions if not getattr(minigrad, name).__module__.endswith(makers)}
    offered |= {name for name in vars(Methods) if not name.startswith("_")} | set(fused.__all__)
    checked = {*CASES, *NO_GRADIENT.split(), *ALIASES.split(), *(f"{name}_" for name in IN_PLACE)}
    assert offered <= checked, f"add a case for {offered - checked} to tests/ops/cases.py"


def descendants(kind):
    return {each for child in kind.__subclasses__() for each in {child, *descendants(child)}}


def test_the_cases_run_every_backward_rule(stand_in):
    ran = set()

    class Witness(Observer):
        def after_backward(self, op, grads, input_grads):
            rules = op._rules(op.needs)
            ran.update((type(op), rule) for place, (rule, _) in rules.items() if input_grads[place] is not None)

    @settings(max_examples=8)
    @given(data=st.data())
    def run(name, data):
        program, *arrays = CASES[name](data.draw, name)
        assert_agrees(program, *arrays, device="cuda", smooth=False)

    with Witness():
        for name in CASES:
            run(name)
    ops = [op for op in descendants(Op) if op.__module__.startswith("minigrad.ops")]
    ops = [op for op in ops if not op.__module__.endswith("on_gpu")]  # tests/backend/test_kernels.py has those
    rules = {(op, name) for op in ops for name in vars(op) if name.startswith("backward")}
    assert len(rules) > 50
    assert rules <= ran, f"no case in tests/ops/cases.py reaches {rules - ran}"


@pytest.mark.parametrize("name", fused.__all__)
@given(data=st.data())
def test_a_fused_op_equals_its_definition(name, device, data):
    calls = []

    class Witness(Observer):
        def after_forward(self, op, inputs, outputs):
            calls.extend([(op, inputs, outputs[0])] * isinstance(op, Fused))

    program, *arrays = CASES[name](data.draw, name)
    with Witness():
        program(minigrad, *(minigrad.tensor(x, device=device, requires_grad=x.dtype.kind == "f") for x in arrays))
    for op, inputs, fast in calls:
        plain, upstream, tracked = (
            op.definition(*inputs),
            minigrad.randn_like(fast),
            [x for x in inputs if x.requires_grad],
        )
        ours, defined = ([out, *minigrad.autograd.grad(out, tracked, upstream)] for out in (fast, plain))
        assert_same(ours, [torch.tensor(to_numpy(x)) for x in defined])
