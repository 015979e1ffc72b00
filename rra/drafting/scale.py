"""The factor from the code's unit to the paper's, from how each is written and from its range."""

import re

from rra.base.words import BOUNDED, words
from rra.drafting.claim import Claim
from rra.drafting.labelled import Labelled
from rra.drafting.trial import Trial
from rra.records.printed import parse_printed

_HUNDREDFOLD = re.compile(r"(?<![\w.])100(?:\.0?)?\s*\*(?!\*)|(?<!\*)\*\s*100(?:\.0?)?(?![\d.])")
# A good model's are so small that, below 1, a fraction and a percentage look alike.
_SMALL = frozenset(["error", "wer", "cer", "fpr", "fnr", "fdr", "ece"])
_UNSAID = "the table does not say whether it is a percentage"


def scale_of(claim: Claim, number: Labelled, trial: Trial) -> tuple[float, tuple[str, ...]]:
    """The factor, and any doubt about it."""
    if number.unit not in ("", "%", "dB") and number.unit not in claim.explains:
        return 1, (f"it is in {number.unit}, and the table may not be",)
    if claim.power:
        ten = rf"(?:1e\+?{abs(claim.power)}|{10 ** abs(claim.power)})"
        factor = rf"\* ?{ten}\b|\b{ten} ?\*"
        is_scaled = number.unit == "%" or re.search(factor, trial.route.code)
        return 10.0 ** abs(claim.power), ("the code may have scaled it",) if is_scaled else ()
    is_bounded = bool(claim.metric) and claim.metric <= BOUNDED
    reported = abs(parse_printed(claim.reported).value)
    if not (is_bounded or claim.percent):
        return 1, ("it is a percentage, and the table may not be",) if number.unit == "%" else ()
    paper_percent = claim.percent or reported > 1
    size = abs(float(number.token.replace(",", "")))
    is_marked = number.unit == "%" or "%" in number.label or "percent" in words(number.label)
    code_percent = is_marked or size > 1
    doubts: tuple[str, ...] = ()
    may_be_tiny = claim.metric & _SMALL or not claim.metric or (trial.is_short and size < 0.2)
    if size > 100 or reported > 100 or (claim.metric and not is_bounded and not is_marked):
        doubts = ("it may be no fraction and no percentage",)
    if may_be_tiny and paper_percent and not code_percent and _HUNDREDFOLD.search(trial.route.code):
        doubts = ("it could be a fraction or a percentage",)
    if code_percent and not paper_percent and claim.metric & _SMALL:
        # An error that is no rate has no percentages; one that is may be below 1%.
        return 1, (_UNSAID,) if is_marked else ()
    if paper_percent and not claim.percent and not code_percent and claim.metric == {"error"}:
        doubts = (_UNSAID,)
    return (1 if paper_percent == code_percent else 100 if paper_percent else 0.01), doubts
