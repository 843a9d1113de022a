"""Loading one function from a student's file, whatever state the rest of that file is in.

Importing the file would let one syntax error, or one stray call of a function that loops, cost the whole unit. So
the file is compiled a statement at a time, and only the statements that the function depends on are run.
"""

import __future__

import ast
import dis
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType

from minigrad.course._exercise import Function, Wrong

_STARTS_A_PIECE = re.compile(r"^(?=@|(?:def|class|import|from) )", re.MULTILINE)


@dataclass(frozen=True)
class _Statement:
    provides: set[str]  # the global names that it binds or changes; "*" if it may be any
    code: CodeType | SyntaxError


def load(path: Path, name: str, mended: Mapping[str, Function]) -> tuple[Function, list[str]]:
    """The student's function, and what went wrong on the way to it. `mended` stand in for others of theirs."""
    if not path.is_file():
        raise Wrong(f"There is no file {path.name}. Hand it in under that very name.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise Wrong(f"{path.name} is not UTF-8 text. Save it again, as plain text in UTF-8.")
    statements = [each for each in _statements(text, str(path)) if not each.provides & mended.keys()]

    module = sys.modules["answers"] = ModuleType("answers")
    vars(module).update(mended, __file__=str(path))
    troubles = []
    for statement in _needed(statements, name):
        try:
            if isinstance(statement.code, SyntaxError):
                raise statement.code
            exec(statement.code, vars(module))
        except BaseException as error:
            troubles.append(describe(error, path.parent))
    if not callable(function := vars(module).get(name)):
        raise Wrong("\n".join(troubles) or f"{path.name} has no function {name}. Its `def` must not be indented.")
    return function, troubles


def describe(error: BaseException, folder: Path) -> str:
    """An error, with only those lines of its traceback that are the student's own."""
    if isinstance(error, SyntaxError):
        place = f"{Path(error.filename or '').name}, line {error.lineno}"
        return f"{type(error).__name__}: {error.msg}\n  {place}: {(error.text or '').strip()}"
    frames = [each for each in traceback.extract_tb(error.__traceback__) if Path(each.filename).parent == folder]
    lines = [f"  {Path(each.filename).name}, line {each.lineno}: {each.line}" for each in frames[-3:]]
    advice = {MemoryError: "it asked for more memory than the limit.", SystemExit: "return, and do not exit."}
    message = next((text for kind, text in advice.items() if isinstance(error, kind)), str(error)[:500])
    return "\n".join([f"{type(error).__name__}: {message}", *dict.fromkeys(lines)])


def _statements(text: str, filename: str) -> Iterator[_Statement]:
    try:
        nodes = ast.parse(text, filename).body
    except SyntaxError:
        nodes, lines = [], 0
        for piece in _STARTS_A_PIECE.split(text):
            yield from _piece("\n" * lines + piece, filename)  # blank lines keep the line numbers true
            lines += piece.count("\n")
    yield from (_compiled(node, filename) for node in nodes)


def _piece(text: str, filename: str) -> Iterator[_Statement]:
    """The statements from one `def` to the next. A broken line after a function's end is not that function's."""
    try:
        yield from (_compiled(node, filename) for node in ast.parse(text, filename).body)
    except SyntaxError as error:
        starts = [line.start() for line in re.finditer(r"^[^\s#)\]}]", text, re.MULTILINE)]
        before = [start for start in starts if text.count("\n", 0, start) < (error.lineno or 0)]
        if len(before) > 1:
            yield from _piece(text[: before[-1]], filename)
        defined = re.match(r"\s*(?:def|class)\s+(\w+)", text)
        yield _Statement({defined[1]} if defined and len(before) < 2 else {"*"}, error)


def _compiled(node: ast.stmt, filename: str) -> _Statement:
    flags = __future__.annotations.compiler_flag  # so that a slip in an annotation costs nothing
    try:
        return _Statement(_provides(node), compile(ast.Module([node], []), filename, "exec", flags))
    except SyntaxError as error:  # such as a `return` that has lost its indentation
        return _Statement(_provides(node) or {"*"}, error)


def _provides(node: ast.AST) -> set[str]:
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            return {name}
        case ast.alias(name, alias):
            return {alias or name.partition(".")[0]}
        case (  # table[0] = 1, or table.append(1)
            ast.Subscript(ast.Name(name), ctx=ast.Store())
            | ast.Attribute(ast.Name(name), ctx=ast.Store())
            | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
        ):
            return {name}
    return set().union(*map(_provides, ast.iter_child_nodes(node)))


def _needed(statements: list[_Statement], name: str) -> list[_Statement]:
    """Those that provide the name, and those that provide what they read, and so on, in the file's order."""
    names, known = {name, "*"}, set[str]()
    while names != known:
        known = set(names)
        needed = [each for each in statements if each.provides & known]
        names.update(*(_reads(each.code) for each in needed if isinstance(each.code, CodeType)))
    return needed


def _reads(code: CodeType) -> set[str]:
    names = {each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return names.union(*(_reads(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
