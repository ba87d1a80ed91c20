"""Compiles the user's code by way of its syntax tree, so that its last expression yields a value."""

import ast
import textwrap
from types import CodeType

from . import native

_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


def parse(text: str, filename: str) -> ast.Module:
    try:
        return ast.parse(text, filename)
    except IndentationError:
        # Code that was cut from a document may be indented as a whole.
        dedented = textwrap.dedent(text)
        if dedented.lstrip("\n")[:1] == text.lstrip("\n")[:1]:
            raise
    native.remember(dedented, filename)
    return ast.parse(dedented, filename)


def compile_parts(text: str, filename: str) -> tuple[CodeType, ...]:
    """Code objects to evaluate in order. The last one gives the result."""
    tree = parse(text, filename)
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr):
        return (compile(tree, filename, "exec", _FLAGS, True),)
    first = compile(ast.Module(tree.body[:-1], []), filename, "exec", _FLAGS, True)
    return first, compile(ast.Expression(last.value), filename, "eval", _FLAGS, True)
