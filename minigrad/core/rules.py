"""What an op's signatures say: which rule serves each input, and which values that rule reads. Worked out once."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

OUT = -1  # the place of the output among an op's values, after the inputs
Needs = tuple[bool, ...]  # for each input, whether it needs a gradient
Rules = dict[int, tuple[str, list[int]]]  # by an input's place: its rule's name, and the places that the rule reads


def rules_of(op: Any, needs: Needs) -> Rules:
    """Mul's backward_x(grad, y) and backward_y(grad, x) give {0: ("backward_x", [1]), 1: ("backward_y", [0])}."""
    _self, *names = inspect.signature(op.forward).parameters
    names = (names + names[-1:] * len(needs))[: len(needs)]  # *indices names all the remaining inputs
    places = [*enumerate(names), (OUT, "out")]

    @functools.cache
    def read_by(rule: str) -> list[int]:
        if not hasattr(op, rule):  # an op that gives no floats, such as a comparison, has no rules
            return []
        _self, _grad, *wanted = inspect.signature(getattr(op, rule)).parameters
        return [place for word in wanted for place, name in places if name == word]

    rules = ["backward" if hasattr(op, "backward") else f"backward_{name}" for name in names]
    return {place: (rule, read_by(rule)) for place, rule in enumerate(rules) if needs[place]}


def only_arithmetic(rule: Callable[..., Any]) -> bool:
    """Whether a rule names nothing but its parameters, as in `grad * y`. If so, it works on bare arrays too."""
    code = rule.__code__
    return not (code.co_names or code.co_freevars)
