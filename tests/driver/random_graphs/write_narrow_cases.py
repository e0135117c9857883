"""Usage: write_narrow_cases.py FOLDER COUNT

Writes seeded quantised models, with ONNX Runtime's results, as stored cases. Even seeds give
networks, and odd ones single operators.
"""

from builder import open_session
from narrow_net import SYMBOLS, Net
from narrow_networks import network
from narrow_operators import OPERATORS
from stored_cases import save_case, write_all


def write_case(seed, folder):
    net = Net(seed)
    output, error = (OPERATORS[seed // 2 % len(OPERATORS)] if seed % 2 else network)(net)
    model = net.model(output)
    session = open_session(model)
    runs = [(feeds.values(), session.run(None, feeds)) for feeds in map(net.feeds, SYMBOLS)]
    save_case(folder, model, {"rtol": 0, "atol": error}, dict(enumerate(runs)))


if __name__ == "__main__":
    write_all(write_case)
