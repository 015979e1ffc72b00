"""The sets of pairs: our own, and further ones from a module or a file."""

import importlib
import runpy
from collections.abc import Sequence
from functools import cache

from .studies import Pair

OWN = ("first", "second", "third", "drivers")


@cache
def pairs_of(source: str) -> dict[str, Pair]:
    """`source` is one of OWN, a module, or a file that ends in .py. It defines PAIRS."""
    if source.endswith(".py"):
        defined = runpy.run_path(source)
    else:
        defined = vars(
            importlib.import_module(f"{__package__}.{source}" if source in OWN else source)
        )
    found: Sequence[Pair] = defined.get("PAIRS", ())
    if not found or not all(isinstance(pair, Pair) for pair in found):
        raise ValueError("it must define PAIRS, a list of Pair")
    if len(by_name := {pair.name: pair for pair in found}) < len(found):
        raise ValueError("two of its pairs have the same name")
    return by_name
