"""Check a manifest's values and verdicts against the output lines that it quotes."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from rra.extract import NoValue
from rra.extract.many import MOST_KEPT, choose, combine, direction
from rra.extract.numbers import LARGEST_VALUE, cuts_a_number, parse_number
from rra.records.manifest import Manifest
from rra.records.plan import Extract, Task
from rra.records.printed import parse_printed
from rra.records.results import Evidence, Finding, Results, TaskResult
from rra.verdict.judge import Judge, summarise
from rra.verdict.recheck_derived import derived_faults
from rra.verdict.recount import JUDGED, agree, recount


def recheck(manifest: Manifest) -> list[Finding]:
    return [*_later_faults(manifest), *_first_faults(manifest)]


def _unsupported(message: str, task: str | None = None) -> Finding:
    return Finding(
        code="unsupported-value", severity="error", message=message, path="rra.json", task=task
    )


def _first_faults(manifest: Manifest) -> Iterator[Finding]:
    if manifest.observations is None:
        return
    results = {result.id: result for result in manifest.observations.tasks}
    planned = [task.id for task in manifest.plan.task]
    faults = []
    if planned != [result.id for result in manifest.observations.tasks]:
        odd = ", ".join(sorted(results.keys() ^ set(planned))) or "their order"
        faults.append(_unsupported(f"observations: the tasks differ from the plan's: {odd}."))
    judge = Judge(manifest.verdict_rule, manifest.plan.same_seeds)
    completed = {e.id for e in manifest.observations.experiments if e.status == "completed"}
    for task in manifest.plan.task:
        if result := results.get(task.id):
            found = list(_faults(manifest, judge, task, result))
            is_read = result.status in JUDGED and not task.formula
            if is_read and manifest.plan.experiment_id(task) not in completed:
                found.append("it has a verdict, but its experiment did not complete")
            for fault in found:
                faults.append(_unsupported(f"observations: task {task.id!r}: {fault}.", task.id))
    faults += _derived("observations", manifest, judge, manifest.observations, None)
    yield from faults or _verification_faults(manifest, judge, results)


def _later_faults(manifest: Manifest) -> Iterator[Finding]:
    first = {task.id: task for task in manifest.observations.tasks} if manifest.observations else {}
    changes = {change.id for change in manifest.changes}
    for number, later in enumerate(manifest.reproductions, 1):
        where = f"reproduction {number}"
        for name in set(later.changes) - changes:
            yield _unsupported(f"{where}: there is no change {name}.")
        judge = Judge(later.observations.verdict_rule, manifest.plan.same_seeds)
        for result in later.observations.tasks:
            found = ["it is not in the plan"]
            if task := manifest.plan.tasks.get(result.id):
                found = list(_faults(manifest, judge, task, result, first.get(task.id)))
            for fault in found:
                yield _unsupported(f"{where}: task {result.id!r}: {fault}.", result.id)
        yield from _derived(where, manifest, judge, later.observations, manifest.observations)


def _derived(
    where: str, manifest: Manifest, judge: Judge, stated: Results, observed: Results | None
) -> Iterator[Finding]:
    """That of a claim or a figure has an empty task, since a fault with none is about them all."""
    for name, fault in derived_faults(manifest.plan, judge, stated, observed):
        about = f"task {name!r}: " if name else ""
        yield _unsupported(f"{where}: {about}{fault}.", name or "")


def _faults(
    manifest: Manifest,
    judge: Judge,
    task: Task,
    result: TaskResult,
    observed: TaskResult | None = None,
) -> Iterator[str]:
    try:
        printed = None if task.reported is None else parse_printed(task.reported)
        cited = _scaled(() if task.formula else result.evidence, task.scale)
        spreads = _scaled(result.spread_evidence, abs(task.scale))
    except (ValueError, NoValue) as error:
        yield str(error)
        return
    if any(abs(value) > LARGEST_VALUE for value in (*cited, *spreads)):
        yield "a cited value is too large to be a result"
        return
    for variant in result.variants:
        enough = len(variant.values) > (task.statistic == "std")
        if variant.value is not None and not (
            enough and variant.value == summarise(task, variant.values)
        ):
            yield f"the value of its variant {variant.id} is not that of the variant's runs"
    if (
        task.reported != result.printed
        or printed != manifest.printed.get(task.id)
        or result.reported != (printed and printed.value)
    ):
        yield f"its reported value is not the plan's {task.reported!r}"
    if task.formula and not task.blocked:
        return
    if spreads != list(result.spreads) or not all(map(places_of, result.spread_evidence)):
        yield f"its spreads {list(result.spreads)} are not those of the cited output, {spreads}"
        return
    if cited != list(result.values) or not all(map(places_of, result.evidence)):
        yield f"its values {list(result.values)} are not those of the cited output, {cited}"
    for extract, read in ((task.extract, result.evidence), (task.spread, result.spread_evidence)):
        for one in (one for one in read if extract and not follows(one, extract)):
            yield f"its {one.token} does not follow from the matches that it lists"
    is_overruled = result.status == "invalid" and result.value is not None
    if result.status not in JUDGED and not is_overruled:
        if result.value is not None or not result.reason:
            yield f"it is {result.status}, so it must have a reason and no value"
        return
    experiment = manifest.plan.experiments.get(manifest.plan.experiment_id(task))
    seeds = list(experiment.run_seeds) if experiment else []
    if not cited or seeds != [each.seed for each in result.evidence]:
        yield f"it must cite one run for each of the seeds {seeds}"
        return
    if [e.run for e in result.spread_evidence] != [e.run for e in result.evidence if task.spread]:
        yield "it must cite a spread from each run if the plan reads one, and else none"
        return
    if len(cited) < 2 and task.statistic == "std":
        yield "it has a verdict, but one run has no std"
        return
    for each in recount(manifest.plan, judge, result, cited, observed).differences(result):
        yield f"its {each.field} is {each.stated}, but the cited values give {each.computed}"


def follows(cited: Evidence, extract: Extract) -> bool:
    """Whether `best` or `reduce` gives the cited number. Of very many, only the audit can tell."""
    if not (extract.best or extract.reduce):
        return not cited.among
    count = sum(file.matches for file in cited.among)
    numbers = [number for file in cited.among for number in file.numbers.split()]
    if not count or len(numbers) != count or extract.last not in (None, count):
        return count > MOST_KEPT and not numbers
    try:
        if extract.reduce:
            return combine([*map(parse_number, numbers)], extract.reduce) == parse_number(
                cited.token
            )
        by = [parse_number(number) for file in cited.among for number in file.by.split()]
        way, _ = direction(extract.model_dump())
        place = choose([*zip(numbers, by, strict=True)], way, extract.pick)
        return parse_number(numbers[place]) == parse_number(cited.token)
    except (NoValue, ValueError):
        return False


def _scaled(cited: Sequence[Evidence], scale: float) -> list[float]:
    return [float(parse_number(each.token) * Decimal(repr(scale))) for each in cited]


def places_of(cited: Evidence) -> list[int]:
    """Where the cited number stands whole in the quoted output."""
    quote, size, places = cited.quote, len(cited.token), []
    start = quote.find(cited.token)
    while start >= 0:
        if not cuts_a_number(quote, start, start + size, (-1, len(quote) + 1)):
            places.append(start)
        start = quote.find(cited.token, start + 1)
    return places


def _verification_faults(
    manifest: Manifest, judge: Judge, results: dict[str, TaskResult]
) -> Iterator[Finding]:
    check = manifest.verification
    experiment = manifest.plan.experiments.get(check.experiment or "")
    expected = {each.task: each for each in check.expect}
    for task in manifest.plan.tasks_of(experiment) if experiment and not check.smoke else ():
        result, each = results.get(task.id), expected.get(task.id)
        if result and result.value is not None and result.values:
            accept = each.accept if each else None
            same = each and each.recorded == result.values[0]
            if not same or (accept and not agree(accept, judge.rerun_range(task, result))):
                fault = f"verify.sh does not require of {task.id!r} what its recorded runs gave"
                yield _unsupported(f"observations: {fault}.", task.id)
