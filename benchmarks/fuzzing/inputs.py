"""What a target starts from, and how it is varied. The seeds are the project's own fixtures."""

import ast
import random
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]
LONGEST = 6000

FIXTURES = {
    "numbers": (
        "tests/verdict/test_score*.py",
        "tests/verdict/test_verdict.py",
        "tests/extract/test_extract.py",
    ),
    "outputs": (
        "tests/extract/test_extract.py",
        "tests/drafting/test_links.py",
        "examples/*/results/*",
    ),
    "latex": (
        "tests/paper/test_latex.py",
        "tests/paper/test_formulas.py",
        "tests/paper/pdfs/*.tex",
    ),
    "markdown": (
        "tests/paper/test_markdown.py",
        "tests/paper/test_cell_labels.py",
        "examples/*/*.md",
    ),
    "pdf": (),
    "code": (
        "tests/codebase/test_dependencies.py",
        "tests/codebase/test_commands.py",
        "examples/*/README.md",
    ),
    "records": ("tests/*/test_plan*.py", "tests/pipeline/faults/*/rra.toml", "examples/*/*.toml"),
}
_AWKWARD = (
    *("0", "-1", "1e999", "1e-999", "9" * 30, "9" * 4400, "nan", "²", "٣", "½", "İ", "ß", "−", "±"),
    *("\0", "\r", "\n", "\t", "\f", "\x1b[", "\x85", "\xa0", "\u2028", "\ufeff", "\\ud800"),
    *("''", '""', "[]", "{}", "()", "true", "null", "../", "2020-13-45", *"\\\"'`$%&#*|<>{}[]()"),
)
_PIECE = re.compile(rb"\\?[A-Za-z_]+|[0-9.]+|\s+|.", re.DOTALL)


def seeds(target: str) -> list[bytes]:
    found = set(_pages()) if target == "pdf" else set()
    for path in (path for pattern in FIXTURES[target] for path in ROOT.glob(pattern)):
        found.update(_literals(path) if path.suffix == ".py" else [path.read_bytes()])
    return sorted({seed[:LONGEST] for seed in found if len(seed) > 5})


def _literals(path: Path) -> Iterator[bytes]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        text = node.value if isinstance(node, ast.Constant) else None
        if isinstance(text, str) and not text.isidentifier():
            yield textwrap.dedent(text).encode(errors="replace")


def _pages() -> Iterator[bytes]:
    """Drawing commands for a table: with and without rules, and its caption above and below."""
    rows = (
        ("", "Cora", "", "Pubmed"),
        ("Method", "Acc", "F1", "Acc"),
        ("GCN", "81.5 ± 0.3", "70.3", "79.0"),
        ("Ours", "83.0", "-", "1,204"),
    )
    for caption, rules in ((660, (650, 620, 590)), (570, (650, 590)), (660, ())):
        texts = [("B 14", 72, 720, "1 Results"), ("R 10", 72, 700, "We train for 200 epochs.")]
        texts += [("R 10", 72, caption, "Table 1: Test accuracy."), ("B 12", 72, 540, "References")]
        texts += [("R 9", 72, 525, "[1] A title. 2020.")]
        for y, row in zip((638, 625, 608, 596), rows, strict=True):
            texts += [("R 10", 80 + 80 * x, y, cell) for x, cell in enumerate(row) if cell]
        lines = [f"BT /{font} Tf 1 0 0 1 {x} {y} Tm ({text}) Tj ET" for font, x, y, text in texts]
        yield "\n".join(lines + [f"72 {y} m 380 {y} l S" for y in rules]).encode("cp1252")


def varied(data: bytes, others: list[bytes], chance: random.Random) -> bytes:
    """Whole words are moved, dropped or repeated. Long repeats find patterns that backtrack."""
    pieces = _PIECE.findall(data)
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randint(0, len(pieces)), _PIECE.findall(chance.choice(others))
        end, start = at + chance.choice((0, 1, 1, 2, 3, 8)), chance.randrange(len(other))
        [pieces[at:end]] = chance.choices(
            [
                [],
                [chance.choice(_AWKWARD).encode()],
                other[start : start + chance.choice((1, 1, 4, 40))],
                pieces[at:end] * chance.choice((2, 2, 2, 3, 10, 40, 120, 1200)),
                [b"%d" % chance.randrange(700)],
            ],
            weights=(2, 4, 4, 1, 1),
        )
    return b"".join(pieces)[:LONGEST]
