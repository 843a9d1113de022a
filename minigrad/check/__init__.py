"""A gradient checker that says what is wrong, and where."""

from minigrad.check._arrays import check_gradient
from minigrad.check._report import Report

__all__ = ["Report", "check_gradient"]
