"""How a verdict is shown: a sign and a word, and only then a colour."""

from dataclasses import dataclass

from rra.records.display import BASES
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
    "exact": Mark("reproduced", "✓", "good", BASES["exact"], "matched", "exact"),
    "interval": Mark("reproduced", "≈", "good", BASES["interval"], "matched", "interval"),
    "floor": Mark("reproduced", "~", "doubt", BASES["floor"], "matched", "floor"),
    None: Mark("reproduced", "✓", "good", "within the interval", "matched"),
}
_OTHERS = {  # the most serious first
    mark.status: mark
    for mark in (
        Mark("invalid", "!", "bad", "not truly measured, so it does not count", "unmatched"),
        Mark("mismatch", "✗", "bad", "the values are too far apart to match", "unmatched"),
        Mark(
            "inconclusive",
            "?",
            "doubt",
            "the runs show neither a match nor a mismatch",
            "unmatched",
        ),
        Mark("measured", "•", "plain", "a value with nothing to compare it with", "measured"),
        Mark("blocked", "∅", "none", "no value was obtained", "no_value"),
        Mark("resource-limit", "∅", "none", "it needs more time or hardware", "no_value"),
        Mark("withheld", "∅", "none", "the artifact leaves its values out", "no_value"),
        Mark("not tried", "–", "none", "this run did not ask for it", "not_tried"),
    )
}
WITHHELD, NOT_TRIED = _OTHERS["withheld"], _OTHERS["not tried"]
EVERY = (*_MATCHES.values(), *_OTHERS.values())


def mark_of(status: TaskStatus, basis: Basis | None = None) -> Mark:
    return _MATCHES[basis] if status == "reproduced" else _OTHERS[status]
