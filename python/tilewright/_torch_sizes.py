"""What PyTorch assumed about a module's open sizes while it traced the module.

A trace follows one side of `if x.shape[0] > 4`, and its ONNX form forgets the condition. Here the
conditions become checks, so that a call at other sizes fails and does not give a wrong result.
"""

import math
import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import sympy

from tilewright import _core, _functions
from tilewright._core import Error

# By the names of SymPy's and PyTorch's classes.
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Pow": lambda base, exponent: math.prod([base] * exponent),
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Min": _functions.min,
    "Max": _functions.max,
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "LessThan": operator.le,
    "StrictLessThan": operator.lt,
    "GreaterThan": operator.ge,
    "StrictGreaterThan": operator.gt,
    "And": operator.and_,
    "Or": operator.or_,
}


class TracedSizes:
    def __init__(self, exported: Any) -> None:
        traced = {node.name: node.meta.get("val") for node in exported.exported_program.graph.nodes}
        self._ranges = exported.exported_program.range_constraints
        self._assertions: dict[object, list[Any]] = {}
        # For each of PyTorch's symbols, one under the user's name.
        self._symbols: dict[Any, Any] = {}
        self.examples: dict[str, int] = {}
        for port in exported.model.graph.inputs:
            for size, example in zip(
                port.shape, getattr(traced[port.name], "shape", ()), strict=True
            ):
                if not isinstance(example, int) and example.node.expr.is_Symbol:
                    self._symbols[example.node.expr] = sympy.Symbol(size.value)
                    self._assertions = example.node.shape_env.deferred_runtime_asserts
                    self.examples[size.value] = int(example.node.hint)

    def add_checks(self, pipeline: _core.Pipeline) -> None:
        sizes = pipeline.sizes()
        for condition in dict.fromkeys(self._conditions()):
            if not condition.free_symbols <= self._symbols.keys() or _only_excludes_one(condition):
                continue
            named = condition.xreplace(self._symbols)
            if isinstance(named, sympy.Eq) and named.rhs == 1 and named.lhs.is_Symbol:
                raise Error(
                    f"the example has {named.lhs.name!r} at 1, and PyTorch's trace holds only for "
                    "that; give an example in which each open size is 2 or more"
                )
            pipeline.require(
                _translate(named, sizes),
                f"PyTorch's trace of the module holds only where {named}; use from_torch again, "
                "with an example of these sizes",
            )

    def _conditions(self) -> Iterator[Any]:
        for assertions in self._assertions.values():
            yield from (assertion.expr for assertion in assertions)
        for symbol, bounds in self._ranges.items():
            yield sympy.Ge(symbol, bounds.lower, evaluate=False)
            if bounds.upper.is_Integer:
                yield sympy.Le(symbol, bounds.upper, evaluate=False)


def _only_excludes_one(condition: Any) -> bool:
    """PyTorch's own operators ask that of most sizes, for broadcasts and strides."""
    if isinstance(condition, sympy.And):
        return all(map(_only_excludes_one, condition.args))
    if isinstance(condition, sympy.Or):
        return any(map(_only_excludes_one, condition.args))
    if any(type(part).__name__.endswith("Mod") for part in sympy.preorder_traversal(condition)):
        return False
    if isinstance(condition, sympy.Ne):
        return condition.rhs in (0, 1)
    if isinstance(condition, sympy.Lt | sympy.Gt):
        return condition.lts in (0, 1)
    return isinstance(condition, sympy.Le | sympy.Ge) and condition.lts in (0, 1, 2)


def _translate(formula: Any, sizes: dict[str, _core.Expr]) -> Any:
    if formula.is_Symbol:
        return sizes[formula.name]
    if formula.is_Integer:
        return int(formula)
    if type(formula).__name__ not in _OPERATIONS:
        raise Error(
            f"PyTorch's trace depends on {formula}, which a call cannot check; leave those sizes "
            "out of dynamic_shapes"
        )
    operands = [_translate(operand, sizes) for operand in formula.args]
    return reduce(_OPERATIONS[type(formula).__name__], operands)
