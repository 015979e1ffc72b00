"""Tie a claim to a labelled number by their words. The paper's value is never compared."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rra.base.words import QUALIFIERS, words
from rra.drafting.candidates import Candidate, candidate_for
from rra.drafting.claim import Claim
from rra.drafting.labelled import Labelled
from rra.drafting.router import Ways
from rra.drafting.trial import Trial

_MOST_CANDIDATES = 3
_FINE = 5  # decimals, to which W&B rounds its summary


@dataclass(frozen=True)
class Link:
    claim: Claim
    sure: Candidate | None
    candidates: tuple[Candidate, ...] = ()
    why: str = ""  # it is open


def link(claims: Sequence[Claim], trials: Sequence[Trial], tried: Mapping[str, Ways]) -> list[Link]:
    """A number that two claims would take goes to neither."""
    links = [_link(claim, trials, tried[claim.id]) for claim in claims]
    by_number: dict[tuple[Trial, Labelled], list[Claim]] = {}
    for each in links:
        if each.sure:
            by_number.setdefault((each.sure.trial, each.sure.number), []).append(each.claim)
    for position, each in enumerate(links):
        claim, sure = each.claim, each.sure
        rivals = by_number[sure.trial, sure.number] if sure else []
        others = [r.id for r in rivals if r is not claim and not _is_repeat(r, claim)]
        if sure and others:
            why = f"the same number fits {', '.join(others[:3])} just as well"
            links[position] = Link(claim, None, (sure,), why)
        elif sure and claim.echoes and not sure.trial.route.cites(claim.table):
            why = f"table {claim.echoes} has the same labels, and this may be its number"
            links[position] = Link(claim, None, (sure,), why)
    return links


def _is_repeat(first: Claim, second: Claim) -> bool:
    """Two statistics of one number, such as its mean and its deviation."""
    return first.table == second.table and first.statistic != second.statistic


def _link(claim: Claim, trials: Sequence[Trial], ways: Ways) -> Link:
    own = [trial for trial in trials if trial.route in ways.routes]
    fits = (candidate_for(claim, trial, number) for trial in own for number in trial.numbers)
    found = list(filter(None, fits))
    if not (found or claim.shown or any(trial.fault for trial in own)):
        results = ((trial, number) for trial in own for number in trial.results)
        found = [x for each in results if (x := candidate_for(claim, *each, is_loose=True))]
    found.sort(key=lambda each: (len(each.doubts), each.number.source != "stdout"))
    selected = filter(None, map(_with_selector, found[: 4 * _MOST_CANDIDATES]))
    offered = tuple(selected)[:_MOST_CANDIDATES]
    if not offered:
        return Link(claim, None)
    first = offered[0]
    if first.doubts or ways.doubt:
        why = "; ".join(first.doubts) or ways.doubt
    elif failed := next((trial for trial in own if trial.fault), None):
        why = f"{failed.name} may give it too, and its trial did not complete"
    elif any(_may_also_fit(other, first) for other in found if other.number is not first.number):
        why = "more than one number has its labels"
    else:
        return Link(claim, first)
    return Link(claim, None, offered, why)


def _may_also_fit(other: Candidate, sure: Candidate) -> bool:
    """Any other number that may be the cell's does, however unsure that one is."""
    ours, theirs = sure.number, other.number
    if (set(words(theirs.label)) - set(words(ours.label))) & {*QUALIFIERS, "top"}:
        return False  # another metric
    if len(set(re.findall(r"@ ?(\d+)", f"{ours.label} {theirs.label}"))) > 1:
        return False
    if "test" in words(ours.label) and not {"validation", "eval"}.isdisjoint(words(theirs.label)):
        return False
    if other.trial is sure.trial and not theirs.is_final:  # the steps on the way to it
        return theirs.source == ours.source and _line(theirs) > _line(ours)
    return other.trial is not sure.trial or not _is_same(ours, theirs)


def _line(number: Labelled) -> int:
    return next((int(word) for word in words(number.locator) if word.isdigit()), 0)


def _is_same(first: Labelled, second: Labelled) -> bool:
    """One result, printed and also written to a file."""
    if first.source == second.source:
        return False
    ours, theirs = (float(each.token.replace(",", "")) for each in (first, second))
    digits, other = (len(each.token.partition(".")[2]) for each in (first, second))
    half = 0.51 * 10.0 ** -min(digits, max(other, _FINE))
    return any(abs(ours - theirs * unit) <= half for unit in (1, 100))


def _with_selector(candidate: Candidate) -> Candidate | None:
    if not (extract := candidate.trial.selector(candidate.number)):
        return None
    doubts = candidate.doubts
    if isinstance(extract.pick, int) and candidate.trial.is_short:
        doubts += ("only its position in a shortened run marks it",)
    return replace(candidate, extract=extract, doubts=doubts)
