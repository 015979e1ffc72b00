"""Doubts about the run that a number came from, however well its labels fit."""

import re
from collections.abc import Iterator

from rra.base.words import COUNTERS, STEPS, words
from rra.drafting.claim import Claim
from rra.drafting.labelled import Labelled
from rra.drafting.protocol import stated_runs
from rra.drafting.trial import Trial

_RUNS = COUNTERS - STEPS - {"instance"} | {"cv"}
_COUNT_FLAG = re.compile(
    r"(?i)(?:(?:n|num|nb|k)_?)?(?:runs|seeds|trials|folds|splits|rep(?:eat|etition)?s)"
)
_NUMBER = re.compile(r"\d*\.\d+|\d+")


def sums_up(number: Labelled, trial: Trial) -> bool:
    """Whether the code has made the runs and computed their statistic itself.

    `Average accuracy` may be over batches, and `reward 9 ± 2` over episodes, of a single run.
    """
    if number.is_per_seed:
        return True
    said = set(words(" ".join([number.label, *number.context[:1]])))
    if not number.has_spread and said.isdisjoint({"mean", "median", "std"}):
        return False
    above = words(" ".join(number.context[1:2])) if number.first_context is None else ()
    is_counted = not _RUNS.isdisjoint({*said, *above}) and not number.is_progress
    has_each = any(other.repeats > 1 and _is_of_a_run(other) for other in trial.numbers)
    has_flag = any(_COUNT_FLAG.fullmatch(s.name) and s.value != 1 for s in trial.route.settings)
    is_closed = number.has_spread and not trial.route.seeded and "episode" not in said
    return is_counted or has_each or has_flag or is_closed


def doubts_of(claim: Claim, trial: Trial, number: Labelled) -> Iterator[str]:
    route, is_summed = trial.runs_as, sums_up(number, trial)
    made = stated_runs(number.quote) or {
        s.value for s in route.settings if _COUNT_FLAG.fullmatch(s.name) and type(s.value) is int
    }
    made = made or {n.repeats for n in trial.numbers if n.repeats > 1 and _is_of_a_run(n)}
    made = {number.repeats} if number.is_per_seed else made
    if made and claim.runs and claim.runs not in made and is_summed:
        yield f"it is of {min(made)} runs, and the table's is of {claim.runs}"
    if made - {1} and not is_summed:
        yield f"the code makes {max(made)} runs, and this may be of one"
    if len(route.seeds or route.inner_seeds) > 1 and claim.statistic == "single":
        yield "the authors run several seeds, and the table does not say what it gives of them"
    if number.is_per_seed and claim.statistic != "mean":
        yield "it is the mean over the script's seeds, and the table does not say so"
    if "ARRAY_TASK_ID" in route.code and "sbatch" not in route.experiment.line + route.code:
        yield "it is one task of a job array"
    if number.source.endswith((".md", ".tex")) or (
        route.command.is_notebook and number.quote.lstrip("# ") in route.code
    ):
        yield "it stands in a document, and may be its prose"
    yield from copied(trial, number)


def _is_of_a_run(number: Labelled) -> bool:
    said = set(words(" ".join([number.label, *number.context[:2]])))
    return bool(said & _RUNS) and not said & STEPS


def copied(trial: Trial, number: Labelled) -> Iterator[str]:
    """The value is compared with the repository's own result files, never with the paper."""
    token = number.token.lstrip("+-").replace(",", "")
    if not re.fullmatch(r"\d*\.?\d+", token):
        return
    half = 0.5 * 10.0 ** -len(token.partition(".")[2])
    for path, text in trial.results_read.items():
        shipped = (float(each) * unit for each in _NUMBER.findall(text) for unit in (1, 100))
        if trial.route.only_reports or any(abs(each - float(token)) <= half for each in shipped):
            yield f"it may be copied from {path}, a shipped result that the run read"
            return
