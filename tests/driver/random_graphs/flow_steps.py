"""Steps that add branches and loops, whose subgraphs are grown by other steps."""

import numpy as np
import onnx
from builder import F32_ERROR, Builder, Step, Value, describe, ints, require
from onnx import helper
from steps import STEPS, recurrent

DEEPEST = 2


def given(b: Builder, dtype: str, *values: int) -> Value:
    """A scalar input with one of `values` in each run."""
    return b.declare([], {run: np.array(values[run], dtype) for run in b.runs})


def parameter(b: Builder, like: Value) -> Value:
    """An input of a body, with the data of its first iteration."""
    value = Value(f"p{len(b.values)}", like.data, max(like.error, F32_ERROR * like.is_float))
    b.values[value.name] = value
    return value


def subgraph(b: Builder, inputs: list[Value], grow) -> onnx.GraphProto:
    """`grow` adds the nodes, and returns the outputs."""
    outer, pool = b.nodes, b.pool
    b.nodes, b.pool, b.depth = [], [*pool, *inputs], b.depth + 1
    try:
        outputs = [b.exact("Identity", each) for each in grow()]
        ports = [[describe(x.name, x.dtype, None) for x in side] for side in (inputs, outputs)]
        for port, x in zip(ports[0], inputs, strict=True):
            port.CopyFrom(describe(x.name, x.dtype, [None] * x.rank))
        return helper.make_graph(b.nodes, "inner", *ports)
    finally:
        b.nodes, b.pool, b.depth = outer, pool, b.depth - 1


def some_steps(b: Builder, x: Value) -> Value:
    steps = {step: weight for step, weight in STEPS.items() if step is not recurrent}
    steps |= FLOW_STEPS if b.depth < DEEPEST else {}
    b.pool.append(x)
    for _ in range(b.between(0, 3)):
        b.attempt(b.rng.choices(list(steps), list(steps.values()))[0])
    return as_floats(b, b.pool[-1])


def as_floats(b: Builder, x: Value) -> Value:
    return x if x.dtype == np.float32 else b.exact("Cast", x, to=onnx.TensorProto.FLOAT)


def length(b: Builder, x: Value) -> Value:
    return b.exact("Gather", b.exact("Shape", x), np.array(b.axis(x)))


def condition(b: Builder, x: Value) -> Value:
    """From an input, a size or data that every implementation computes alike."""
    if b.chance(0.4):
        return given(b, "bool", *b.pick((1, 0, 1, 0, 1), (0, 1, 1, 0, 0)))
    if x.error == 0 and b.chance(0.5):
        first = b.exact("Gather", b.exact("Reshape", as_floats(b, x), ints(-1)), np.array(0))
        return b.exact("Greater", first, np.float32(0))
    return b.exact("Greater", length(b, x), np.array(b.pick(2, 10, 15)))


def with_errors(values: list[Value], *graphs: onnx.GraphProto, b: Builder) -> list[Value]:
    """Errors may add up from iteration to iteration."""
    error = max(b.values[port.name].error for graph in graphs for port in graph.output)
    for value in values:
        value.error = max(value.error, 2 * error) * value.is_float
    return values


def branch(b: Builder, x: Value) -> list[Value]:
    test, ranks = condition(b, x), []

    def arm() -> list[Value]:
        y = some_steps(b, x)
        ranks.append(y.rank)
        if y.rank != ranks[0]:
            require(ranks[0] > 0)
            y = b.exact("Reshape", y, ints(*[1] * (ranks[0] - 1), -1))
        return [y, b.pick(y, as_floats(b, x)) if y.rank == x.rank == ranks[0] else y]

    arms = {name: subgraph(b, [], arm) for name in ("then_branch", "else_branch")}
    return with_errors(b.add_many("If", [test], 2, True, **arms), *arms.values(), b=b)


def next_state(b: Builder, state: Value, y: Value) -> Value:
    """A value of the state's shape that depends on `y`, and stays small."""
    alike = all(y.data[run].shape == state.data[run].shape for run in b.runs)
    term = y if alike else b.add("ReduceMax", y, keepdims=0)
    return b.add("Mul", b.add("Tanh", b.add("Add", state, term)), np.float32(0.5))


def without_empty_stacks(b: Builder, stack: Value) -> None:
    """ONNX Runtime takes the shape of an empty stack from declarations alone."""
    b.runs = [run for run in b.runs if stack.data[run].size > 0]
    stack.data = {run: stack.data[run] for run in b.runs}


def loop(b: Builder, x: Value) -> list[Value]:
    x = as_floats(b, x)
    trips = b.pick(given(b, "int64", 3, 5, 0, 1, 2), length(b, x), np.array(b.pick(2, 19)))
    limit = given(b, "int64", 1, 7, 2, 0, 4) if b.chance(0.4) else None
    grows, scans = b.chance(0.3), b.chance(0.5)
    count, goes = (
        parameter(b, Value("", dict.fromkeys(b.runs, np.array(first)))) for first in (0, True)
    )
    state = parameter(b, x)

    def body() -> list[Value]:
        shifted = b.add("Add", state, b.add("Sin", as_floats(b, count))) if b.chance(0.5) else state
        y = some_steps(b, shifted)
        following = next_state(b, state, y)
        if grows:
            axis = b.axis(x)
            last = b.exact("Slice", following, ints(-1), ints(2**62), ints(axis))
            following = b.exact("Concat", following, last, axis=axis)
        more = goes if limit is None else b.exact("Less", count, limit)
        return [more, following, *[y] * scans]

    graph = subgraph(b, [count, goes, state], body)
    starts = None if limit is None and b.chance(0.5) else np.array(True)
    results = b.add_many("Loop", [trips, starts, x], 1 + scans, True, body=graph)
    if scans:
        without_empty_stacks(b, results[1])
    return with_errors(results, graph, b=b)


def scan(b: Builder, x: Value) -> list[Value]:
    x = as_floats(b, x)
    axis = b.between(0, x.rank - 1)
    first = b.exact("Gather", x, np.array(0), axis=axis)
    state, part = parameter(b, first), parameter(b, first)

    def body() -> list[Value]:
        y = some_steps(b, b.add("Add", state, part))
        return [next_state(b, state, y), y]

    graph = subgraph(b, [state, part], body)
    # ONNX Runtime divides by the size of a part.
    parts = (x, b.values[graph.output[1].name])
    require(all(each.data[run].size > 0 for each in parts for run in b.runs))
    results = b.add_many(
        "Scan",
        [first, x],
        2,
        True,
        body=graph,
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[b.pick(0, 1)],
        scan_output_axes=[b.pick(0, -1)],
        scan_output_directions=[b.pick(0, 1)],
    )
    without_empty_stacks(b, results[1])
    return with_errors(results, graph, b=b)


FLOW_STEPS: dict[Step, int] = {branch: 14, loop: 14, scan: 6}
