"""Conditions on samples, such as `theta_i > 12 and 0 < f_flow < 0.5`. Nothing is executed."""

import ast
import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from hpcblr.base import Bools, Floats, InputError

_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def select(condition: str, columns: Mapping[str, Floats]) -> Bools:
    def refuse(reason: str) -> InputError:
        return InputError(f"where {condition!r}: {reason}")

    form = "compare parameters and numbers with <, <=, > or >=, joined by `and` or `or`"

    def number(node: ast.expr) -> Any:
        match node:
            case ast.Name(name) if name in columns:
                return columns[name]
            case ast.Name(name):
                raise refuse(f"{name} was not sampled; choose from {', '.join(columns)}")
            case ast.Constant(int() | float() as value):
                return value
            case ast.UnaryOp(ast.USub(), operand):
                return -number(operand)
        raise refuse(form)

    def truth(node: ast.expr) -> Any:
        match node:
            case ast.BoolOp(join, parts):
                return reduce(
                    operator.and_ if type(join) is ast.And else operator.or_, map(truth, parts)
                )
            case ast.Compare(first, signs, rest) if all(type(s) in _COMPARISONS for s in signs):
                terms = [number(term) for term in (first, *rest)]
                tests = (_COMPARISONS[type(s)](*terms[i : i + 2]) for i, s in enumerate(signs))
                return reduce(operator.and_, tests)
        raise refuse(form)

    try:
        tree = ast.parse(condition.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise refuse(form) from None
    chosen: Bools = truth(tree.body) & np.ones(len(next(iter(columns.values()))), bool)
    return chosen
