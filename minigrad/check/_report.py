"""The checker's answer, for people and for programs."""

import html
import textwrap
from dataclasses import dataclass, field
from os import PathLike

from minigrad.check._jacobian import Comparison
from minigrad.check._picture import draw, inline_png


@dataclass(frozen=True)
class Culprit:
    """The op whose backward rule is wrong. Places are "file:line"."""

    name: str
    rule: str  # where the rule is written
    call: str  # where the model called the op
    fault: str  # of the rule, checked by itself
    cause: str

    def __str__(self) -> str:
        cause = _wrap(f"  What it sends back is wrong ({self.fault}). {self.cause}")
        return f"Culprit: {self.name}\n  rule at {self.rule}\n  called at {self.call}\n{cause}"


@dataclass(frozen=True, repr=False)
class Report:
    """True only if the gradient was shown to be right. If it is false and `fault` is None, nobody can tell."""

    ok: bool
    _lines: tuple[str, ...]
    fault: str | None = None
    wrong_input: int | None = None
    culprit: Culprit | None = None
    _comparison: Comparison | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [_wrap(line) for line in self._lines]
        return "\n".join(lines + ([str(self.culprit)] if self.culprit else []))

    def assert_ok(self) -> None:
        """Fail a test with this report, unless it is ok."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        if not self.ok:
            raise AssertionError(str(self))

    def save(self, path: str | PathLike[str]) -> None:
        """Save a picture of the two Jacobians and their difference, as .png, .svg or .pdf."""
        if self._comparison is None:
            raise ValueError(f"There is no Jacobian to draw, because none was measured. The report says:\n{self}")
        draw(self._comparison, self._lines[0]).savefig(path)

    def _repr_html_(self) -> str:
        text = f"<pre>{html.escape(str(self))}</pre>"
        if self._comparison is None:
            return text
        picture = inline_png(draw(self._comparison, self._lines[0]))
        return f'{text}<img alt="The claimed and measured Jacobians, and their difference" src="{picture}">'


def _wrap(line: str) -> str:
    return textwrap.fill(line, 110, subsequent_indent="  ", break_on_hyphens=False)
