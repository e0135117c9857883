"""Starts the program inside the package. It stands outside it, so as not to import NumPy."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "tilewright", "bin", "tilewright")
    os.execv(program, [program, *sys.argv[1:]])
