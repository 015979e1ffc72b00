"""How a verdict is shown: a sign and a word, and only then a colour."""

from dataclasses import dataclass

from rra.records.results import Basis, TaskStatus


@dataclass(frozen=True)
class Mark:
    status: str
    sign: str
    tone: str  # a class of base.css
    meaning: str
    group: str
    basis: Basis | None = None

    @property
    def words(self) -> str:
        return f"{self.status}, {self.basis}" if self.basis else self.status


_MATCHES: dict[Basis | None, Mark] = {
    mark.basis: mark
    for mark in (
        Mark("reproduced", "✓", "good", "equal at the printed precision", "matched", "exact"),
        Mark(
            "reproduced", "≈", "good", "within the variation from run to run", "matched", "interval"
        ),
        Mark(
            "reproduced",
            "~",
            "doubt",
            "not equal, but within the task's tolerance, or too close to tell apart at the "
            "precision and spread that the paper prints",
            "matched",
            "floor",
        ),
        Mark("reproduced", "✓", "good", "within the interval", "matched"),
    )
}
_OTHERS = {  # the gravest first
    mark.status: mark
    for mark in (
        Mark("invalid", "!", "bad", "the audit found no honest measurement", "unmatched"),
        Mark("mismatch", "✗", "bad", "outside the interval", "unmatched"),
        Mark("inconclusive", "?", "doubt", "the runs cannot carry a verdict", "unmatched"),
        Mark("measured", "•", "plain", "a value with nothing to compare it with", "measured"),
        Mark("blocked", "∅", "none", "no value was obtained", "valueless"),
        Mark("resource-limit", "∅", "none", "it needs more time or hardware", "valueless"),
        Mark("withheld", "∅", "none", "the artifact leaves its values out", "valueless"),
    )
}
WITHHELD = _OTHERS["withheld"]
EVERY = (*_MATCHES.values(), *_OTHERS.values())


def mark_of(status: TaskStatus, basis: Basis | None = None) -> Mark:
    return _MATCHES[basis] if status == "reproduced" else _OTHERS[status]
