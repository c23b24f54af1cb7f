"""Train, measure and distribute Penproof's models."""

from collections.abc import Sequence
from importlib.util import find_spec

from edge.cli import ERROR, dispatch, say


def main(argv: Sequence[str] | None = None) -> int:
    if find_spec("skl2onnx") is None:
        say("penproof-train: this is a kiosk install; install Penproof with its [trainer] extra")
        return ERROR
    return dispatch("penproof-train", __name__, argv)
