"""The two kinds of check that most exercises need: the same result as the solution, and a true gradient.

Both draw their inputs afresh, as a dict by parameter name. An array becomes a tensor where the solution takes one.
"""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import minigrad
from minigrad import Tensor
from minigrad.check import check_gradient
from minigrad.course._exercise import Check, Function, Wrong

Values = dict[str, Any]
Inputs = Callable[[np.random.Generator], Values]

_signature = functools.cache(inspect.signature)


def normal(**given: Any) -> Inputs:
    """Inputs of the usual kind: a list is the shape of a random array, a function draws a value, the rest are fixed."""

    def draw(value: Any, rng: np.random.Generator) -> Any:
        if isinstance(value, list):
            return np.asarray(rng.normal(size=value))
        return value(rng) if callable(value) else value

    return lambda rng: {name: draw(value, rng) for name, value in given.items()}


def same(inputs: Inputs, differentiable: bool = True) -> Check:
    """The result, what becomes of the arguments, and the gradients that flow back must all be the solution's."""

    def check(yours: Function, right: Function, rng: np.random.Generator) -> None:
        values = inputs(rng)
        given, spare = (_typed(copy.deepcopy(values), right, differentiable) for _ in range(2))
        expected, got = call(right, right, spare), call(yours, right, given)
        if expected is not None:
            compare("The result", got, expected)
        _compare_arguments(values, given, spare)
        _compare_gradients(_tensors(got), _tensors(expected), given, spare, rng)

    return check


def gradient(forward: Function, inputs: Inputs, of: str = "x") -> Check:
    """A backward rule must give the gradient of `forward`, a NumPy function of the inputs, with respect to one."""

    def check(yours: Function, right: Function, rng: np.random.Generator) -> None:
        values = inputs(rng)

        def output(x: np.ndarray) -> np.ndarray:
            return np.asarray(call(forward, forward, values | {of: x}))

        def rule(function: Function, grad: np.ndarray, x: np.ndarray) -> Any:
            known = {"grad": grad, "out": output(x), "input_shape": x.shape, **values, of: x}
            given = _typed(known, right, tracked=False)
            result = call(function, right, given)
            _compare_arguments(known, given, known)
            return result

        def claimed(grad: np.ndarray, x: np.ndarray) -> np.ndarray:
            result = _numbers("The result", rule(yours, grad, x), expected)
            stretched = result.shape == expected.shape != x.shape  # the walk sums this back, for every rule alike
            return minigrad.tensor(result).sum_to_size(x.shape).numpy() if stretched else result

        upstream = np.asarray(rng.normal(size=output(values[of]).shape))
        expected = rule(right, upstream, values[of])
        got = _numbers("The result", rule(yours, upstream, values[of]), expected)
        if got.shape != expected.shape or not _close(got, _array(expected)).all():
            _diagnose(output, claimed, values, of)  # it may yet be right: a kink has many subgradients

    return check


def call(function: Function, like: Function, values: Mapping[str, Any]) -> Any:
    """Pass the values by position, as `like` orders them, so that students may rename their parameters."""
    signature = _signature(like)
    takes_more = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    bound = signature.bind(**{name: x for name, x in values.items() if takes_more or name in signature.parameters})
    bound.apply_defaults()
    return function(*bound.args, **bound.kwargs)


def compare(what: str, got: Any, expected: Any, advice: str = "") -> None:
    if isinstance(expected, tuple | list):
        if not isinstance(got, tuple | list) or len(got) != len(expected):
            raise Wrong(f"{what} should be a {type(expected).__name__} of length {len(expected)}, not {kind(got)}.")
        for index, parts in enumerate(zip(got, expected, strict=True)):
            compare(f"{what}[{index}]", *parts, advice)
    elif isinstance(expected, dict) and isinstance(got, dict) and got.keys() == expected.keys():
        for key in expected:
            compare(f"{what}[{key!r}]", got[key], expected[key], advice)
    elif not isinstance(expected, Tensor | np.ndarray | np.number | float | int):
        if got != expected:
            raise Wrong(f"{what} is {got!r:.200}, but should be {expected!r:.200}.")
    elif (yours := _numbers(what, got, expected)).shape != (right := _array(expected)).shape:
        raise Wrong(f"{what} has shape {list(yours.shape)}, but should have {list(right.shape)}.")
    elif not (close := _close(yours, right)).all():
        at = tuple(np.argwhere(~close)[0].tolist())
        where = f" at {list(at)} ({(~close).sum()} of its {close.size} elements are off)" if close.size > 1 else ""
        advice = advice or _pattern(yours.astype(float), right.astype(float))
        raise Wrong(f"{what} is {yours[at]:.6g}{where}, but should be {right[at]:.6g}. {advice}".strip())


def kind(value: object) -> str:
    length = f" of length {len(value)}" if isinstance(value, tuple | list) else ""
    return "None (is a `return` missing?)" if value is None else f"a {type(value).__name__}{length}"


def _compare_arguments(before: Values, given: Values, expected: Values) -> None:
    for name in (name for name, value in before.items() if isinstance(value, np.ndarray | Tensor)):
        old, yours, right = (_array(values[name]) for values in (before, given, expected))
        changed, should = (each.tobytes() != old.tobytes() for each in (yours, right))
        if changed != should and not (yours.shape == right.shape and _close(yours, right).all()):
            deed = "should have been changed in place" if should else "has been changed, but belongs to the caller"
            raise Wrong(f"`{name}` {deed}. `a -= b` changes it, and `a = a - b` makes a new one.")
        if changed:
            compare(f"After the call, `{name}`", yours, right)


def _typed(values: Values, right: Function, tracked: bool) -> Values:
    """Copies of the arrays, as tensors where the solution's annotations say so."""
    typed = dict(values)
    for name, value in values.items():
        if isinstance(value, np.ndarray) and "Tensor" in str(right.__annotations__.get(name)):
            typed[name] = minigrad.tensor(value, requires_grad=tracked and value.dtype.kind == "f")
        elif isinstance(value, np.ndarray):
            typed[name] = value.copy()
    return typed


def _array(value: Any) -> np.ndarray:
    return np.array(value.detach().numpy() if isinstance(value, Tensor) else value)


def _numbers(what: str, got: Any, expected: Any) -> np.ndarray:
    """The student's value as an array, provided that the engine could use it in the solution's place."""
    if isinstance(expected, Tensor):
        wanted, fits = "a Tensor", isinstance(got, Tensor)
    else:
        wanted, fits = "a NumPy array or a number", isinstance(got, np.ndarray | np.generic | float | int)
    if not fits:
        raise Wrong(f"{what} should be {wanted}, not {kind(got)}.")
    return _array(got)


def _close(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.isclose(got, expected, rtol=1e-5, atol=1e-6, equal_nan=True)


def _pattern(got: np.ndarray, expected: np.ndarray) -> str:
    if np.isfinite(expected).all() and not np.isfinite(got).all():
        return "Look for an exp that overflows, a log of 0, 0 / 0, or 0 * inf."
    ratios = (got / expected)[np.isfinite(expected) & (expected != 0)]
    if ratios.size > 1 and ratios[0] and np.allclose(ratios, ratios[0], rtol=1e-6):
        return f"Every element is {ratios[0]:.5g} times what it should be."
    if got.size > 1 and _close(np.sort(got, None), np.sort(expected, None)).all():
        return "The right numbers are in the wrong places."
    return ""


def _tensors(result: Any) -> list[Tensor]:
    return [each for each in (result if isinstance(result, tuple | list) else [result]) if isinstance(each, Tensor)]


def _compare_gradients(
    got: list[Tensor], expected: list[Tensor], given: Values, spare: Values, rng: np.random.Generator
) -> None:
    """The engine differentiates a forward pass by itself, but only if it is made of tensor operations."""
    advice = "The values are right, so look for a detach(), item() or NumPy on the way, or a NaN that was covered up."
    for index, (yours, right) in enumerate(zip(got, expected, strict=True)):
        if right.requires_grad:
            if not yours.requires_grad:
                raise Wrong(f"No gradient flows back from output {index}. {advice}")
            upstream = rng.normal(size=right.shape)
            for output in yours, right:
                output.backward(minigrad.tensor(upstream), retain_graph=True)
    for name in spare:
        for mine, leaf in zip(_tensors(given[name]), _tensors(spare[name]), strict=True):
            if leaf.grad is not None:
                found = minigrad.zeros_like(leaf) if mine.grad is None else mine.grad
                compare(f"The gradient of `{name}`", found, leaf.grad, advice)


def _diagnose(output: Function, claimed: Function, values: Values, of: str) -> None:
    """Ask the checker. The other arrays are shown to it only as clues, such as which ids are repeated."""
    names = [of, *(name for name, value in values.items() if name != of and isinstance(value, np.ndarray))]

    def forward(x: np.ndarray, *clues: np.ndarray) -> np.ndarray:
        return output(x)

    def backward(grad: np.ndarray, x: np.ndarray, *clues: np.ndarray) -> list[np.ndarray | None]:
        return [claimed(grad, x), *[None] * len(clues)]

    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
    vars(forward)["__signature__"] = inspect.Signature(parameters)  # so that the report calls them by name
    if not (report := check_gradient(forward, backward, [values[name] for name in names])):
        raise Wrong(str(report))
