"""A teacher's own units. Each is a file private/UNIT.py of solutions, from which students get only the stubs."""

import ast
import functools
import runpy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from minigrad.course import _source
from minigrad.course._checks import Inputs, gradient, same
from minigrad.course._exercise import CourseError, Function
from minigrad.course._marking import Scheme, autograd, code_of

PRIVATE = "private"
Solution = TypeVar("Solution", bound=Function)


def exercise(
    cases: Mapping[str, Inputs], *, gradient_of: Function | None = None, forbid: Sequence[Any] = ()
) -> Callable[[Solution], Solution]:
    """Make an exercise of this solution. Students get its signature and its docstring.

    Each case has a title, and a function from a NumPy generator to the arguments by name. An answer must return
    what the solution does. If it is a backward rule, which takes `grad` too, `gradient_of` is its forward pass in
    NumPy, and any true gradient of the first input will do. Calling one of `forbid`, which are Python functions or
    classes, earns nothing.
    """
    if not isinstance(cases, Mapping) or not cases or not all(map(callable, cases.values())):
        raise CourseError('Give @exercise its cases: @exercise({"title": lambda rng: {"x": rng.normal(size=3)}}).')
    if unseen := [each for each in forbid if not any(code_of(each))]:
        raise CourseError(f"Only functions and classes written in Python can be forbidden, and not {unseen[0]!r}.")
    forbidden = {code for each in forbid for code in code_of(each)}
    if gradient_of is None:
        checks = {title: same(inputs) for title, inputs in cases.items()}
    else:
        first = next(code_of(gradient_of)).co_varnames[0]
        checks = {title: gradient(gradient_of, inputs, first) for title, inputs in cases.items()}
        forbidden |= autograd()

    def register(solution: Solution) -> Solution:
        vars(solution)["_marking"] = checks, forbidden
        return solution

    return register


def path_of(course: Path, unit: str) -> Path:
    return course / PRIVATE / f"{unit}.py"


def definitions(course: Path, unit: str) -> list[ast.FunctionDef]:
    """The unit's exercises, found without running its file."""
    found = [
        node
        for node in _parsed(course, unit).body
        if isinstance(node, ast.FunctionDef)
        and any(ast.unparse(each).partition("(")[0].rpartition(".")[2] == "exercise" for each in node.decorator_list)
    ]
    if not found:
        raise CourseError(f"{path_of(course, unit)} has no function with @exercise(...) above it.")
    return found


def stub_text(course: Path, unit: str) -> str:
    """Signatures and docstrings, and the imports that those signatures need. Any other import could be a clue."""
    functions, names = [], {"np", "minigrad"}
    for node in definitions(course, unit):
        task = ast.get_docstring(node) or f"See {unit}.md."
        node.body, node.decorator_list = _source.unwritten(), []
        names |= _source.names_in(node)
        functions.append(_source.function_text(node, task))
    heading = "Only your teacher can grade this unit, so try your functions by hand."
    if path_of(course, unit).with_suffix(".md").exists():
        heading = f"Read {unit}.md first. {heading}"
    return _source.file_text(heading, _source.import_lines(_parsed(course, unit), names).values(), functions)


def scheme(course: Path, unit: str, name: str) -> Scheme:
    names = [node.name for node in definitions(course, unit)]
    solutions = _run(path_of(course, unit))
    checks, forbidden = solutions[name]._marking
    earlier = {each: solutions[each] for each in names[: names.index(name)]}
    return Scheme(unit, name, solutions[name], checks, forbidden, earlier)


@functools.cache
def _run(path: Path) -> dict[str, Any]:
    return runpy.run_path(str(path))


def _parsed(course: Path, unit: str) -> ast.Module:
    try:
        return ast.parse(path_of(course, unit).read_bytes())
    except SyntaxError as error:
        raise CourseError(f"{path_of(course, unit)}, line {error.lineno}: {error.msg}.") from None
