"""The record of one forward and backward pass. It holds no tensors, and its parts refer to each other by number."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from minigrad.explain._summary import Summary


class Line(NamedTuple):
    """A line of source, cut around the expression that was running."""

    file: str
    number: int
    before: str
    running: str
    after: str


class Lesson(NamedTuple):
    """What an op's source says."""

    title: str
    formula: str
    file: str
    methods: tuple[tuple[str, str], ...]  # the name and source of `forward`, each rule and any definition


@dataclass
class Value:
    """A tensor in the graph."""

    kind: str  # "input", "parameter", "constant" or "result"
    data: Summary
    size: int  # in bytes
    name: str = ""
    maker: int | None = None  # the call that computed it
    grad: Summary | None = None  # as the walk found it, once complete
    hooked: bool = False  # whether a hook may have changed that from the sum of its contributions


@dataclass
class Send:
    """A gradient's journey from an op to one of its inputs."""

    place: int  # among the inputs
    rule: str
    reads: list[int]  # the values that the rule read
    local: Summary | None  # the op's own derivative, where the rule only multiplies by it
    returned: Summary  # by the rule
    contribution: Summary  # the same, summed over broadcast axes
    total: Summary  # of the input's contributions so far


@dataclass
class Attention:
    """The weights of one attention, [heads, queries, keys], and their gradients."""

    shape: tuple[int, ...]
    weights: np.ndarray
    grads: np.ndarray | None = None


@dataclass
class Call:
    """One use of an op."""

    lesson: Lesson
    line: Line
    group: int
    inputs: list[int]
    roles: list[str]  # what the op's source calls each input
    outputs: list[int]
    options: str
    saved: list[int]  # values kept for the backward pass
    scratch: int  # bytes kept besides those
    sends: list[Send] = field(default_factory=list)
    definition: Record | None = None  # of a fused op: the same numbers, sent through its primitives
    attention: Attention | None = None


@dataclass
class Group:
    """One call of a module. Group 0 is the whole pass."""

    name: str
    kind: str
    parent: int | None


@dataclass
class Record:
    groups: list[Group]
    values: list[Value] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # in the order of the forward pass
    walk: list[int] = field(default_factory=list)  # the calls in the order of the backward pass
    output: int = 0

    def first_flaw(self) -> tuple[str, int] | None:
        """The direction and the call of the first NaN, or infinite gradient. An infinite value may be a mask."""
        for number, call in enumerate(self.calls):
            if any(self.values[output].data.nans for output in call.outputs):
                return "forward", number
        for number in self.walk:
            if any(send.total.nans or send.total.infinities for send in self.calls[number].sends):
                return "backward", number
        return None
