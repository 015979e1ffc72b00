"""Diagnostic runs that test whether a completed experiment measured what it seems to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from rra.base.units import listed
from rra.codebase.python.imports import Reach
from rra.codebase.revision import Revision
from rra.execution.request import Request
from rra.measure.probe_hints import (
    kind_of,
    named_files,
    possible_caches,
    seed_place,
    seeds_a_generator,
)
from rra.measure.series import Series
from rra.measure.session import Session
from rra.records.edits import SEED_VARIABLE
from rra.records.fault import Fault
from rra.records.results import Finding, Printed, Severity
from rra.verdict.overrides import unlisted

_CHEAP_SECONDS = 60  # each probe can cost a whole run

Values = dict[str, list[float]]  # by task, of each run


@dataclass
class Probed:
    seed_ignored: set[str] = field(default_factory=set)  # task ids, like the next two
    repeats: dict[str, bool] = field(default_factory=dict)  # where that is known
    stale: dict[str, Fault] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


class Probes:
    def __init__(
        self,
        session: Session,
        code: Revision,
        reaches: Mapping[str, Reach],
        printed: Mapping[str, Printed],
    ) -> None:
        self._session, self._plan = session, session.plan
        self._code, self._reaches, self._printed = code, reaches, printed
        self.found = Probed()

    def run(self) -> Probed:
        for points in self._plan.points.values():
            every = (self._session.series[each.id] for each in points)
            read = [(s, values) for s in every if not s.fault and (values := self._values(s))]
            again = self._repeated([s for s, values in read if self._is_repeated(s, values)])
            for series, values in read:
                self._seed(series, values, again.get(series.experiment.id))
                self._caches(series, values)
        return self.found

    def _is_seeded(self, series: Series) -> bool:
        names = [series.experiment.id, *self._plan.ancestors(series.experiment)]
        return any(self._plan.experiments[name].takes_seed for name in names) or any(
            SEED_VARIABLE in self._code.text(path) for path in self._code_of(series)
        )

    def _is_repeated(self, series: Series, values: Values) -> bool:
        """With same_seeds, whether a lone run repeats decides what a gap to the paper means."""
        if len(series.runs) > 1:
            return any(len(set(seen)) > 1 for seen in values.values()) and self._is_seeded(series)
        printed = self._printed
        return self._plan.same_seeds and any(
            abs(seen[0] - printed[name].value) > printed[name].precision
            for name, seen in values.items()
            if name in printed
        )

    def _repeated(self, points: list[Series]) -> dict[str, Values]:
        """The first run of each once more. The points of a grid are made side by side."""
        again = [Series(each.root, each.experiment, tasks=each.tasks) for each in points]
        if again:
            self._session.probe(
                [(each, [Request("diagnostic", each.experiment)]) for each in again]
            )
        return {each.experiment.id: self._values(each) for each in again}

    def _values(self, series: Series) -> dict[str, list[float]]:
        read = {task.id: series.read(task) for task in self._plan.tasks_of(series.experiment)}
        return {name: [o.value for o in seen] for name, (seen, fault) in read.items() if not fault}

    def _again(self, series: Series, index: int, hidden: tuple[str, ...]) -> list[Series]:
        """One run once more with files hidden, after the runs that it needs."""
        plan = self._plan
        names = [*plan.ancestors(series.experiment), series.experiment.id]
        needed = (plan.experiments[name] for name in names)
        chain = {each.id: Series(series.root, each, tasks=plan.tasks_of(each)) for each in needed}
        work = [
            (each, [Request("diagnostic", each.experiment, index, hidden=hidden)])
            for each in chain.values()
        ]
        self._session.probe(work)
        return list(chain.values())

    def _code_of(self, series: Series) -> list[str]:
        read = [path for path in series.runs[0].shipped_reads if path.endswith((".py", ".R", ".r"))]
        return list(dict.fromkeys([*self._reaches[series.experiment.id].files, *read]))

    def _seed(self, series: Series, values: Values, again: Values | None) -> None:
        """The scored runs had different seeds. One more run with the first completes the probe."""
        experiment = series.experiment
        if len(series.runs) < 2:
            if again is not None:
                self.found.repeats |= {name: again.get(name) == v for name, v in values.items()}
            return
        seeded, code = self._is_seeded(series), self._code_of(series)
        constant = {name for name, seen in values.items() if len(set(seen)) == 1}
        unsteady = values.keys() - constant
        if again is not None:
            unsteady = {name for name in unsteady if again.get(name) != values[name][:1]}
        self.found.repeats |= {name: name not in unsteady for name in values}
        works = bool(values.keys() - constant - unsteady)

        def report(name: str, severity: Severity, message: str) -> None:
            path, line = seed_place(self._code, code)
            finding = Finding(code=name, severity=severity, message=message, path=path, line=line)
            self.found.findings.append(finding)

        if works:  # a count may rightly be constant, but not what the paper shows to vary
            constant = {n for n in constant if n in self._printed and self._printed[n].spread}
        if constant:
            self.found.seed_ignored |= constant
            loaded = [path for path in series.runs[0].shipped_reads if path not in code]
            message = (
                f"All {len(series.runs)} runs of {experiment.id} gave the same "
                f"{listed(sorted(constant))}, so they count as one. "
                + (
                    "The seed is not used, or does not move them."
                    if seeded
                    else "The command has no {seed}."
                )
                + (
                    f" The run read these shipped files: {listed(sorted(loaded))}."
                    if loaded
                    else ""
                )
            )
            report("seed-ignored", "warning", message)
        elif unsteady and seeded:
            differing = listed(sorted(unsteady))
            message = f"With the same seed, {experiment.id} gave another value of {differing}. "
            if works or seeds_a_generator(self._code, code):
                report("nondeterministic", "note", message + "A rerun will differ a little.")
            else:
                report("seed-ignored", "warning", message + "The seed reaches no generator.")

    def _files_to_hide(
        self, series: Series, made: set[str]
    ) -> Iterator[tuple[int, tuple[str, ...]]]:
        """What each run was the first to read, since a cache may be for one seed.

        Between the first run and the last, only kinds of file that a probe has `made` are tried.
        """
        names = [*self._plan.ancestors(series.experiment), series.experiment.id]
        chain = [self._session.series[name] for name in names]
        code = [path for each in chain for path in self._code_of(each)]
        commands = "\n".join(each.experiment.line for each in chain)
        seen: set[str] = set()
        ends = dict.fromkeys([0, max(series.runs)])
        for index in (*ends, *(index for index in sorted(series.runs) if index not in ends)):
            runs = [each.runs[index] for each in chain]
            read = {path for run in runs for path in run.shipped_reads}
            if not all(run.is_fully_traced for run in runs):  # then a name has to be enough
                read |= named_files(self._code, code, commands)
            new = unlisted(self._plan, series.experiment, sorted(read - seen))
            seen |= read
            if index not in ends:
                kinds = set(map(kind_of, made))
                new = [path for path in new if kind_of(path) in kinds]
            cheap = sum(run.seconds for run in runs) < _CHEAP_SECONDS
            for hidden in possible_caches(self._code, code, commands, new, thorough=cheap):
                yield index, hidden

    def _caches(self, series: Series, values: dict[str, list[float]]) -> None:
        """Hide shipped files. If the code then makes them, and the value moves, they were stale."""
        made: set[str] = set()
        for index, hidden in self._files_to_hide(series, made):
            chain = [] if hidden[0] in made else self._again(series, index, hidden)
            if not chain or any(each.fault for each in chain):
                continue
            written = {name for each in chain for name in each.runs[index].outputs}
            if not (paths := [path for path in hidden if f"files/{path}" in written]):
                continue
            made.update(paths)
            fresh = self._values(chain[-1])
            moved = [name for name in values if fresh.get(name) != [values[name][index]]]
            if not moved:
                series.remade = tuple(sorted({*series.remade, *paths}))
                continue
            message = (
                f"{series.experiment.id} loads the shipped {listed(paths, 3)} and does not compute "
                f"it. Without that it makes its own, and {listed(sorted(moved))} comes out "
                "otherwise. To compute it, list it under outputs. To start from it, list it under "
                "shipped."
            )
            self.found.findings.append(
                Finding(code="stale-output", severity="warning", message=message, path=paths[0])
            )
            self.found.stale |= dict.fromkeys(moved, Fault("stale-output", message))
            if values.keys() <= self.found.stale.keys():
                return
