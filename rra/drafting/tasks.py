"""From a link to a task: measured by its selector, or blocked with the lines that would free it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from rra.base.words import names_metric
from rra.drafting.candidates import Candidate
from rra.drafting.claim import Claim, slug
from rra.drafting.labelled import Labelled
from rra.drafting.links import Link
from rra.drafting.scale import scale_of
from rra.drafting.shown import titles
from rra.drafting.trial import Trial
from rra.records import plantext
from rra.records.blocked import OPENINGS, BlockedBy
from rra.records.plan import Task

_DEFAULT_RUNS = 5
_MOST_REASONS = 4
_MOST_MEASURED = 40  # of one experiment
_TAKE = "To take a candidate, put its lines in place of this task's blocked line"


def runs_for(claim: Claim, candidate: Candidate | None) -> int:
    """As many as the paper made, unless the code makes them itself."""
    if claim.statistic == "single" or (candidate and candidate.sums_up):
        return 1
    seeds = candidate.trial.route.seeds if candidate else []
    return claim.runs or (len(seeds) if seeds[1:] else _DEFAULT_RUNS)


def route_keys(claim: Claim, candidate: Candidate) -> dict[str, Any]:
    keys: dict[str, Any] = {"experiment": candidate.trial.name, **candidate.trial.place}
    if runs_for(claim, candidate) > 1:
        keys["statistic"] = claim.statistic
        keys |= {"paper_runs": claim.runs} if claim.runs else {}
    keys |= {"scale": candidate.scale} if candidate.scale != 1 else {}
    extract = candidate.extract.model_dump(exclude_defaults=True) if candidate.extract else {}
    return keys | {"extract": extract}


def masked(quote: str) -> str:
    """A choice among candidates must not be made by seeing which comes closest."""
    return re.sub(
        r"(?<![\w.@-])-?(?:\d+\.\d+(?:[eE][-+]?\d+)?|\d+(?=\s*%|\s*$)|(?<=: )\d+(?=[,}]))",
        "…",
        " ".join(quote.split()),
    )


def seen_as(candidate: Candidate) -> str:
    number = candidate.number
    under = f" under “{masked(number.context[1])}”" if number.first_context is not None else ""
    return f"“{number.label}” in {number.source}{under}, from “{masked(number.quote)}”"


def task_of(link: Link, own: list[Trial]) -> Task:
    claim = link.claim
    keys: dict[str, Any] = {"id": claim.id, "location": claim.location, "reported": claim.reported}
    keys |= {"dataset": claim.dataset_name, "metric": claim.metric_name}
    return Task.model_validate(keys | outcome_keys(link, own))


def outcome_keys(link: Link, own: list[Trial]) -> dict[str, Any]:
    if link.sure:
        return route_keys(link.claim, link.sure)
    return {"blocked": why_open([link], own, link.claim.id, "task")}


def kind_of(links: Sequence[Link], own: Sequence[Trial]) -> BlockedBy:
    """Why these are open."""
    if any(link.candidates for link in links):
        return "unsure"
    return "trial-failed" if any(t.fault for t in own) else "no-number" if own else "no-command"


def why_open(links: Sequence[Link], own: Sequence[Trial], name: str, noun: str) -> str:
    """One reason for a task, or for the cells of a table, a row or a column."""
    fix = f"give this {noun} an experiment and an extract in place of its blocked line"
    if kind_of(links, own) == "unsure":
        whys = [*dict.fromkeys(why for link in links for why in link.why.split("; "))]
        said = "; ".join(whys if len(links) == 1 else whys[:_MOST_REASONS])
        return f"{OPENINGS['unsure']} {name}: {masked(said + '.')}"
    if failed := next((trial for trial in own if trial.fault), None):
        return (
            f"{OPENINGS['trial-failed']}: the trial of {failed.name} did not complete. — The "
            f"next build tries again for {name}, unless you edit this plan. If you do, {fix}."
        )
    if own:
        names = ", ".join(trial.name for trial in own)
        return (
            f"{OPENINGS['no-number']} of {names} has its metric, split and labels; those of "
            f"another split, row or column are not offered. — To measure it, {fix}."
        )
    return (
        f"{OPENINGS['no-command']} selects its row and column and computes its metric. — If "
        f"the code has one, add an [[experiment]] to the plan, and {fix}."
    )


def described(number: int, candidate: Candidate) -> str:
    doubts = f" Unsure: {masked('; '.join(candidate.doubts) + '.')}" if candidate.doubts else ""
    return f"Candidate {number}: {seen_as(candidate)}.{doubts}"


def _offers(link: Link) -> Iterator[tuple[str, list[str]]]:
    for number, candidate in enumerate(link.candidates, 1):
        yield described(number, candidate), plantext.lines(route_keys(link.claim, candidate))


def remarks(link: Link) -> list[str]:
    """The comment that goes under the task."""
    if link.sure:
        return plantext.comment(f"Linked to {seen_as(link.sure)}.")
    below = plantext.comment(f"{_TAKE}.") if link.candidates else []
    for said, lines in _offers(link):
        below += [*plantext.comment(said), *(f"#   {line}" for line in lines)]
    return below


def advice(link: Link) -> str:
    """The same, for the task's reason in the results."""
    offers = ("\n    ".join([f"  {said}", *lines]) for said, lines in _offers(link))
    return "\n".join([f" — {_TAKE} in the plan.", *offers])


def printed_by(trial: Trial, claim: Claim) -> Iterator[Candidate]:
    """Its main results, for a claim that no number fits."""
    for number in _main_results(trial):
        if extract := trial.selector(number):
            yield Candidate(trial, number, (), scale_of(claim, number, trial)[0], extract)


def _main_results(trial: Trial) -> list[Labelled]:
    results = [] if trial.fault else trial.results
    groups = (
        [n for n in results if n.source == "stdout" and n.is_final],
        [n for n in results if n.source != "stderr" and n.is_final],
        [n for n in results if n.source == "stdout"],
        [n for n in results if n.is_final and names_metric(n.label)],
    )
    return next(filter(None, groups), [])[:_MOST_MEASURED]


def measured_tasks(trial: Trial, taken: set[str], *, is_alone: bool) -> Iterator[Task]:
    """With no paper, a run's labelled results are simply measured."""
    numbers = _main_results(trial)
    for number, said in zip(numbers, titles(numbers), strict=True):
        if extract := trial.selector(number):
            named = [] if is_alone else [trial.name]
            named += ["mean"] if number.is_per_seed else [] if number.is_final else ["last"]
            yield Task(
                id=slug([*named, *said], taken),
                experiment=trial.name,
                metric=number.label,
                extract=extract,
            )
