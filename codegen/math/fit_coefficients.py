#!/usr/bin/env python3
"""Writes coefficients.cpp, which lies beside this file. Needs only the standard library.

Each polynomial is the shortest whose relative error in the function that it serves, before any
rounding, stays under a given number of units of 2^-precision.
"""

import struct
import subprocess
from collections.abc import Callable, Iterable
from decimal import Decimal as D
from decimal import getcontext
from itertools import count
from math import cos, factorial, pi
from pathlib import Path

getcontext().prec = 120

Curve = Callable[[D], D]
Sample = tuple[D, D, D]  # A point, the value there, and the weight of its error.


def add_up(terms: Iterable[D]) -> D:
    return sum(terms, D(0))


def series(term: Callable[[int], D]) -> D:
    total = D(0)
    for k in count():
        before, total = total, total + term(k)
        if total == before:
            break
    return total


def odd_series(z: D, sign: int) -> D:
    """atan(x) / x for sign -1 and atanh(x) / x for sign 1, where z = x^2."""
    return series(lambda k: (sign * z) ** k / (2 * k + 1))


def atan_over_x(z: D) -> D:
    shrink = 1 + (1 + z).sqrt()  # Halving the angle makes the series converge at 1.
    return 2 * odd_series(z / shrink**2, -1) / shrink


def compute_pi() -> D:
    return 16 * odd_series(D(1) / 25, -1) / 5 - 4 * odd_series(D(1) / 239**2, -1) / 239


PI = compute_pi()
LN2 = D(2).ln()


def erf(x: D) -> D:
    return 2 / PI.sqrt() * x * series(lambda k: (-x * x) ** k / (factorial(k) * (2 * k + 1)))


def trig_series(z: D, first: int) -> D:
    """sin(x) / x for first 1 and cos(x) for first 0, where z = x^2."""
    return series(lambda k: (-z) ** k / factorial(2 * k + first))


def solve(rows: list[list[D]]) -> list[D]:
    for i, pivot in enumerate(rows):
        pivot[:] = [value / pivot[i] for value in pivot]
        for row in rows:
            if row is not pivot:
                row[:] = [a - row[i] * b for a, b in zip(row, pivot, strict=True)]
    return [row[-1] for row in rows]


def minimax(samples: list[Sample], terms: int) -> tuple[list[D], D]:
    """Lawson's algorithm: least squares, with the weights drawn to where the error is largest."""
    powers = [[t**k for k in range(2 * terms)] for t, _, _ in samples]
    weights = [D(1)] * len(samples)
    for _ in range(40):
        rows = [(w * s * s, y, p) for w, (_, y, s), p in zip(weights, samples, powers, strict=True)]
        moments = [add_up(w * p[k] for w, _, p in rows) for k in range(2 * terms)]
        targets = [add_up(w * y * p[k] for w, y, p in rows) for k in range(terms)]
        fitted = solve([moments[k : k + terms] + [targets[k]] for k in range(terms)])
        errors = [
            abs(s * (add_up(c * x for c, x in zip(fitted, p, strict=False)) - y))
            for (_, y, s), p in zip(samples, powers, strict=True)
        ]
        weights = [w * e for w, e in zip(weights, errors, strict=True)]
    return fitted, max(errors)


def fit(low: D, high: D, tolerance: D, function: Curve, constant: Curve, factor: Curve) -> list[D]:
    """The p for which function(t) = constant(t) + factor(t) * p(t) on [low, high]."""
    samples = []
    for t in chebyshev_points(low, high):
        value = function(t)
        samples.append((t, (value - constant(t)) / factor(t), factor(t) / value))
    return shortest(samples, tolerance)


def chebyshev_points(low: D, high: D, n: int = 200) -> list[D]:
    return [low + (high - low) * D((1 - cos(pi * (i + 0.5) / n)) / 2) for i in range(n)]


def shortest(samples: list[Sample], tolerance: D) -> list[D]:
    for terms in count(2):
        fitted, error = minimax(samples, terms)
        if error <= tolerance:
            break
    return fitted


def fit_erf(limit: D, tolerance: D) -> list[D]:
    samples = []
    for x in chebyshev_points(D(0), limit):
        value = erf(x)
        samples.append((x, (1 - value).ln() / x, x * (1 - value) / value))
    return shortest(samples, tolerance)


def turn_digits(precision: int, digits: int) -> list[D]:
    usual = getcontext().prec
    getcontext().prec = precision * digits // 3 + 20
    whole = int(2 ** (precision * digits) / (2 * compute_pi()))
    getcontext().prec = usual
    shifts = [precision * i for i in reversed(range(digits))]
    return [D((whole >> shift) % 2**precision) / 2**precision for shift in shifts]


def table(name: str, precision: int, largest_exponent: int, erf_limit: D) -> str:
    def rounded(exact: D) -> float:
        value = float(exact)
        return float(struct.unpack("f", struct.pack("f", value))[0]) if precision == 24 else value

    def spell(values: list[D]) -> str:
        hexes = [rounded(value).hex().split("p") for value in values]
        return "{" + ", ".join(f"{m.rstrip('0').rstrip('.')}p{e}" for m, e in hexes) + "}"

    def pair(value: D) -> list[D]:
        return [value, value - D(rounded(value))]

    def one(_: D) -> D:
        return D(1)

    def itself(t: D) -> D:
        return t

    def square(t: D) -> D:
        return t * t

    unit = D(2) ** -precision
    half = LN2 / 2 * D("1.001")
    octant = (PI / 4 * D("1.001")) ** 2
    widest = (3 - 2 * D(2).sqrt()) ** 2 * D("1.001")
    fields = {
        "ln2": pair(LN2),
        "two_thirds": pair(D(2) / 3),
        "two_pi": pair(2 * PI),
        "exp": fit(-half, half, 2 * unit, D.exp, one, itself),
        "expm1": fit(-half, half, unit / 2, lambda r: r.exp() - 1, itself, square),
        # pow multiplies this error by as much as the largest exponent.
        "log": fit(
            D(0),
            widest,
            unit / largest_exponent,
            lambda z: 2 * odd_series(z, 1),
            lambda z: 2 + 2 * z / 3,
            square,
        ),
        "erf": fit_erf(erf_limit, unit),
        "sin": fit(D(0), octant, unit / 4, lambda z: trig_series(z, 1), one, itself),
        "cos": fit(D(0), octant, unit / 4, lambda z: trig_series(z, 0), one, itself),
        "atan": fit(D(0), D(1), unit / 2, atan_over_x, one, itself),
        "turn_digits": turn_digits(precision, (largest_exponent - precision) // precision + 5),
    }
    lines = "".join(f".{field} = {spell(values)},\n" for field, values in fields.items())
    return f"static const Coefficients {name} = {{\n.erf_limit = {erf_limit},\n{lines}}};\n"


def main() -> None:
    path = Path(__file__).with_name("coefficients.cpp")
    path.write_text(
        "// Written by fit_coefficients.py. Change that, not this.\n"
        '#include "codegen/math/coefficients.h"\n\n'
        "namespace tilewright::math {\n\n"
        "// NOLINTBEGIN(modernize-use-std-numbers): fitted values only resemble those constants.\n"
        "const Coefficients& coefficients(DType type) {\n"
        + table("for_f32", 24, 128, D(4))
        + table("for_f64", 53, 1024, D(6))
        + "return type == DType::F32 ? for_f32 : for_f64;\n}\n"
        "// NOLINTEND(modernize-use-std-numbers)\n\n"
        "}  // namespace tilewright::math\n"
    )
    subprocess.run(["clang-format-22", "-i", path], check=True)


if __name__ == "__main__":
    main()
