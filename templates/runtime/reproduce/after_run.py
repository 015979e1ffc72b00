"""What a launcher prints when a run has ended: its values, and after the last their statistics."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from compare import Artifact
from earlier import is_current
from selection import measured_for
from table import Table


def lines_after(
    root: Path, experiment: str, metrics: dict[str, float], index: int
) -> Iterator[str]:
    artifact = Artifact(root)
    own = [name for name in artifact.tasks if name in metrics]
    for name in own:
        yield _one_value(artifact, name, metrics[name], index)
    lacking = _lacking(artifact, experiment)
    if own and lacking:
        total = artifact.runs[experiment]
        more = ", ".join(map(str, lacking[:10])) + (" and more" if lacking[10:] else "")
        yield f"{total - len(lacking)} of {total} runs are there. The statistic needs run {more}."
    elif own:
        yield from _statistics(artifact, experiment, own)


def _one_value(artifact: Artifact, name: str, value: float, index: int) -> str:
    task, old = artifact.tasks[name], artifact.recorded.get(name, {})
    then = old["values"][index:] if old.get("value") is not None else []
    said = [f"  {name}: {value:.10g}"]
    said += [f"this run when recorded: {each:.10g}" for each in then[:1]]
    if task["reported"]:
        kind = "value" if task["statistic"] == "single" else task["statistic"]
        said.append(f"the paper's {kind}: {' '.join(task['reported'].split())}")
    return "; ".join(said)


def _lacking(artifact: Artifact, experiment: str) -> list[int]:
    """A run of other code or packages does not count."""
    return [
        index
        for index in range(artifact.runs[experiment])
        if not is_current(artifact.metrics(experiment, index).parent)
    ]


def _statistics(artifact: Artifact, experiment: str, own: list[str]) -> list[str]:
    """With each formula that this experiment has completed. A lone value was said already."""
    names = [n for n in own if artifact.runs[experiment] > 1 or artifact.tasks[n].get("spread")]
    is_whole = {experiment: True}
    for name in (name for name, task in artifact.tasks.items() if "formula" in task):
        behind = {artifact.experiment_of(artifact.tasks[n]) for n in measured_for(artifact, name)}
        if experiment in behind:
            is_whole.update({each: not _lacking(artifact, each) for each in behind - {*is_whole}})
            names += [name] if all(is_whole[each] for each in behind) else []
    whole = [each for each in is_whole if is_whole[each]]
    lines = Table(artifact, names, whole).lines()
    return [f"All runs of {experiment} are there:", *lines] if lines else []
