"""Usage: write_cases.py FOLDER COUNT

Writes seeded random graphs of 3 to 15 nodes, with ONNX Runtime's results, as stored cases. Every
third has branches or loops.
"""

from pathlib import Path

from builder import (
    CHANNELS,
    FLOATS,
    INTEGERS,
    MOST_NODES,
    SIDES,
    Builder,
    Size,
    describe,
    make_model,
    names_read,
)
from flow_steps import FLOW_STEPS
from image_steps import IMAGE_STEPS
from steps import STEPS
from stored_cases import save_case, write_all


def grow(seed: int) -> tuple[Builder, list[str]]:
    """Return a graph and its outputs."""
    b = Builder(seed)
    is_image, open_share = b.chance(0.6), b.pick(0, 0, 0.4, 0.8)

    def size(symbol: str, *options: int) -> Size:
        return symbol if b.chance(open_share) else b.pick(*options)

    shape = [size("N", 1, 1, 1, 2, 3), b.pick(*CHANNELS), size("H", *SIDES), size("W", *SIDES)]
    if is_image:
        shape = b.pick(
            shape, shape, shape, [*shape[:2], size("W", 9, 40, 67, 130)], [*shape[:3], 3, 5]
        )
        dtype = b.pick(*["float32"] * 12, "float16")
    else:
        n, c, h, w = shape
        shape = b.pick([n, h, c], [n, h, c], [h, c], [n, h, w, c], [h, w], [w])
        dtype = b.pick(*FLOATS, *["float32"] * 6, b.pick(*INTEGERS), b.pick(*INTEGERS))
    b.pool.append(b.input(shape, dtype))
    if b.chance(0.25):
        b.pool.append(b.input(shape, dtype))
    steps = (
        STEPS | {step: 2 * weight for step, weight in IMAGE_STEPS.items()} if is_image else STEPS
    )
    count = b.between(3, MOST_NODES)
    lacks_flow = has_flow = seed % 3 == 2
    steps = steps | FLOW_STEPS if has_flow else steps
    for _ in range(300):
        if len(b.nodes) < count or lacks_flow:
            choices = FLOW_STEPS if lacks_flow and len(b.nodes) >= count // 2 else steps
            b.attempt(b.rng.choices(list(choices), list(choices.values()))[0])
            lacks_flow &= all(node.op_type not in ("If", "Loop", "Scan") for node in b.nodes)
    read = names_read(b.nodes)
    made = [name for node in b.nodes for name in node.output]
    return b, [name for name in made if name not in read or b.chance(0.08)]


def write_case(seed: int, folder: Path) -> None:
    """case.json has the error that each output may have, as a part of its largest magnitude."""
    builder, names = grow(seed)
    outputs = [builder.values[name] for name in names]
    ports = [describe(y.name, y.dtype, [None] * y.rank) for y in outputs]
    model = make_model(builder.nodes, builder.inputs, ports, builder.constants)
    inputs = [builder.values[port.name] for port in model.graph.input]
    runs = {r: ([x.data[r] for x in inputs], [y.data[r] for y in outputs]) for r in builder.runs}
    save_case(folder, model, {"errors": [y.error for y in outputs]}, runs)


if __name__ == "__main__":
    write_all(write_case)
