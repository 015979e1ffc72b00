"""The words of a name in code, in whatever style it is written."""

import re


def split_name(name: str) -> list[str]:
    """`testLoader2`, `test_loader_2` and `--test-loader2` all give test, loader and 2."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def words(names: str) -> set[str]:
    """Without the numbers."""
    return {word for word in split_name(names) if not word.isdigit()}


def snake(name: str) -> str:
    return "_".join(split_name(name))
