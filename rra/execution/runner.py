"""One run of an experiment through the artifact's launcher, recorded in the ledger."""

import math
import os
import posixpath
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import digest
from rra.base.tree import Hasher, Tree
from rra.base.units import parse_duration, parse_size
from rra.execution.earlier_outputs import EarlierOutputs
from rra.execution.engine import Engine
from rra.execution.executors.executor import Finished
from rra.execution.installed import is_intact, listing_of
from rra.execution.launch import output_in
from rra.execution.ledger import Ledger
from rra.execution.outputs import launcher_summary
from rra.execution.reads import Reads
from rra.execution.request import NO_GPU, VALUES_DIFFER, Demand, Installed, Launch, Outcome, Request
from rra.execution.version import Version
from rra.records.events import Launched, Lost
from rra.records.ledger import RunEntry, Usage
from rra.records.plan import Experiment, Plan
from rra.records.recorder import tell

DEFAULT_LIMIT = 3600.0
_HASHING_ALLOWANCE = 600.0
_BETWEEN_CHECKS = 10.0  # seconds, at least, between two checks of a shared environment
_MOST_LISTED = 1000  # of the files that a run read in one folder of data


@dataclass
class Runner:
    engine: Engine
    ledger: Ledger
    hasher: Hasher
    plan: Plan
    code: Tree
    installed: Installed
    launching: str  # stands for what the launchers do to a run
    preparation: Mapping[str, list[tuple[str, str]]]  # launcher options that come from the code
    threads: int  # for a local run whose experiment does not say
    timeout: float | None = None
    retry: Container[str] = ()  # the ids of runs that are made again if they failed
    run_bits: Sequence[str] = ()  # the files of src/ whose executable bit counts
    altered: list[str] = field(default_factory=list)  # files of src/ that changed under a run
    _fresh: set[str] = field(default_factory=set)
    _confirmed: set[str] = field(default_factory=set)  # of those: their environment was unchanged
    _checked: float = field(default_factory=time.monotonic)

    @cached_property
    def version(self) -> Version:
        return Version(self.code, self.engine.layout.src, self.engine.layout.root)

    @cached_property
    def _outputs(self) -> EarlierOutputs:
        return EarlierOutputs(self.engine.layout, self.plan)

    def limit(self, request: Request) -> float:
        """verify.sh also hashes every file, and makes the runs that its own run needs."""
        if request.kind != "verify":
            left = math.inf if request.limit is None else max(request.limit, 0.001)
            return min(self._limit(request.experiment), left)
        return _HASHING_ALLOWANCE + sum(map(self._limit, self._involved(request)))

    def _involved(self, request: Request) -> list[Experiment]:
        needed = self.plan.ancestors(request.experiment) if request.kind == "verify" else ()
        return [request.experiment, *(self.plan.experiments[name] for name in needed)]

    def _limit(self, experiment: Experiment) -> float:
        """The shorter of the plan's limit and the command line's."""
        planned = parse_duration(experiment.timeout) if experiment.timeout else None
        return min(filter(None, (planned, self.timeout)), default=DEFAULT_LIMIT)

    def key(self, request: Request, like: RunEntry | None = None) -> str:
        """`like` is an earlier run, whose code and outputs are taken in place of today's."""
        experiment = request.experiment
        made = self._outputs.of(like, request) if like else self.plan.made_by(experiment)
        code_sha256 = like.code_sha256 if like else self.version.sha256
        settings = experiment.model_dump(
            include={"id", "workdir", "env", "network", "resources", "stop", "secrets"},
            exclude_defaults=True,
        )
        return digest(
            [
                [request.kind, request.leaf, request.command, request.seed, request.hidden],
                [settings, made, request.overlaid, request.depends_on],
                [[data.path, data.sha256, data.unpack] for data in self.plan.data_of(experiment)],
                [code_sha256, self.installed.sha256, self.launching],
                self.preparation[experiment.id],
                [need.hash for need in request.needs],
                *(["an agent's"] if request.is_agents else []),
                *sorted(self.run_bits),
            ]
        )

    def finished(self, request: Request) -> RunEntry | None:
        """An earlier run that still answers this request."""
        attempts = self.ledger.attempts(self.key(request)) or self._verified_in_format_1(request)
        last = attempts[-1] if attempts else self._of_earlier_code(request)
        if not last:
            return None
        if last.id in self._fresh:
            return last
        if last.exit is None and self.limit(request) > last.limit:
            return None
        is_broken = request.kind == "verify" and last.exit not in (0, VALUES_DIFFER)
        if is_broken or NO_GPU in last.outputs or (last.exit != 0 and last.id in self.retry):
            return None
        folder = self.engine.layout.root / last.folder
        is_whole = self.hasher.tree(folder) == last.outputs
        return last if is_whole and self._read_what_is_there(last, folder) else None

    def _of_earlier_code(self, request: Request) -> RunEntry | None:
        """The latest answer to this request that no change to the code since could have moved."""
        for run in reversed(self.ledger.runs_at(request.experiment.id, request.index)):
            if (
                run.kind == request.kind
                and run.key == self.key(request, run)
                and run is self.ledger.attempts(run.key)[-1]
                and self.version.holds(run)
                and (run.kind != "verify" or self._needs_hold(run))
            ):
                return run
        return None

    def _needs_hold(self, verify: RunEntry) -> bool:
        """verify.sh makes them before its trace begins, so their scored runs stand for them."""

        def last_before(name: str) -> list[RunEntry]:
            runs = self.ledger.runs_at(name, 0)
            return [run for run in runs if run.kind == "scored" and run.ended <= verify.started][
                -1:
            ]

        needed = self.plan.ancestors(self.plan.experiments[verify.experiment])
        return all(any(map(self.version.holds, last_before(name))) for name in needed)

    def _read_what_is_there(self, entry: RunEntry, folder: Path) -> bool:
        """The key has only an archive's hash, and nothing of files outside the study."""
        unhashed = tuple(f"data/{data.path}/" for data in self.plan.data if not data.sha256)
        for name, sha256 in entry.inputs.items():
            if f"{name}/".startswith(unhashed) or (
                name.startswith("data/") and ".unpacked/" in name
            ):
                path = (self.engine.data / name.removeprefix("data/")).resolve()
                if not path.is_file() or self.hasher.file(path) != sha256:
                    return False
        return Reads.of(folder).still_hold(self.hasher)

    def needs_network(self, request: Request) -> bool:
        return any(each.network for each in self._involved(request))

    def secrets_of(self, request: Request) -> tuple[str, ...]:
        return tuple(sorted({name for each in self._involved(request) for name in each.secrets}))

    def _verified_in_format_1(self, request: Request) -> list[RunEntry]:
        """There a verify run's key held the text of our scripts, so it is found by its fields."""
        if request.kind != "verify":
            return []
        wanted = (request.experiment.id, request.command, self.plan.sha256)
        return [
            run
            for run in self.ledger.runs.values()
            if run.kind == "verify"
            and (run.experiment, run.command, run.plan_sha256) == wanted
            and (run.code_sha256, run.environment_sha256)
            == (self.version.sha256, self.installed.sha256)
        ]

    def room_for(self, request: Request) -> AbstractContextManager[Sequence[str]]:
        """Wait until the run may start, and give its GPUs."""
        return self.engine.executor.reserve(self._demand(request))

    def queue(self, requests: Sequence[Request], at_once: int) -> None:
        """Give the executor these runs together, for `make` to collect."""
        launches = {self._name(each): self._launch(each) for each in requests}
        self.engine.executor.queue(launches, at_once)

    def withdraw(self, request: Request) -> bool:
        """Take back a queued run. False if it has ended already, and so has to be recorded."""
        return self.engine.executor.withdraw(self._name(request))

    def make(self, request: Request, gpus: Sequence[str] | None = None) -> RunEntry:
        """`gpus` come from `room_for`, if the caller has waited there."""
        assert self.engine.allows_network or not self.needs_network(request)
        assert set(self.secrets_of(request)) <= set(self.engine.secrets)
        if gpus is None:
            with self.room_for(request) as gpus:
                return self.make(request, gpus)
        executor, kept = self.engine.executor, self._folder(request)
        announce = partial(self._announce, request)
        done = executor.run(kept.name, self._launch(request), gpus, kept, announce)
        entry = self._entry(request, done)
        if done.outputs is not None and entry.outputs != done.outputs:
            executor.forget(kept.name)
            raise RraError(
                f"The output of {request.label} changed after job {done.job} had ended.",
                hint="It is not recorded. The same command makes that run again.",
            )
        entry = self.ledger.append(entry)
        self._guard(request, entry, done.src, done.unchanged_since)
        executor.forget(kept.name)
        if entry.exit is None and entry.limit < self.limit(request):  # an earlier call's limit
            return self.make(request, gpus)
        return entry

    @contextmanager
    def _announce(self, request: Request, folder: Path) -> Iterator[None]:
        """`folder` is the one that the run is performed in."""
        engine, name = self.engine, self._name(request)
        launched = Launched(
            id=name,
            kind=request.kind,
            experiment=request.experiment.id,
            variant=request.variant.id if request.variant else None,
            index=request.index,
            command=request.command,
            executor=engine.executor.name,
            logs=output_in(folder, request).relative_to(engine.layout.root).as_posix(),
        )
        tell(engine.progress, launched)
        try:
            yield
        except BaseException:
            tell(engine.progress, Lost(id=name))
            raise

    def _guard(self, request: Request, entry: RunEntry, src: Path, since: float) -> None:
        def was_altered(path: str) -> bool:
            full = src / path
            is_same = os.path.lexists(full) and self.hasher.file(full) == self.code[path]
            return not is_same or full.lstat().st_ctime_ns > since

        self._fresh.add(entry.id)
        read = [path for path in entry.shipped_reads if path not in request.overlaid]
        if request.kind != "verify" and (altered := list(filter(was_altered, read))):
            self.void(altered)
        if self.installed.listing and time.monotonic() - self._checked > _BETWEEN_CHECKS:
            self.changed_the_environment()  # so that a deleted cache costs only the latest runs

    def void(self, altered: list[str]) -> None:
        """src/ was not the recorded code."""
        self.altered += altered
        self._never_reuse(set(self._fresh), "\n".join(altered))

    def changed_the_environment(self) -> bool:
        """A run with no sandbox can change its own, and any of the user's programs a shared one."""
        installed, runs = self.installed, self._fresh - self._confirmed
        self._checked = time.monotonic()
        if not runs:
            return False
        if installed.listing is None:
            is_same = self.engine.run_sandbox.isolates or is_intact(installed.folder)
        else:
            is_same = listing_of(installed.folder) == installed.listing
        if is_same:
            self._confirmed |= runs
        else:
            self._never_reuse(runs, "the environment")
        return not is_same

    def _never_reuse(self, runs: set[str], why: str) -> None:
        """With the added file, these runs no longer match their entries."""
        for name in runs:
            (self.engine.layout.record / "runs" / name / "void").write_text(why)

    def _name(self, request: Request) -> str:
        """The id that the next run of this request will have."""
        key = self.key(request)
        attempt = len(self.ledger.attempts(key)) + 1
        name = f"{request.experiment.id}-{request.leaf}-{request.kind}-{key[:10]}"
        return f"{name}-{attempt}" if attempt > 1 else name

    def _folder(self, request: Request) -> Path:
        return self.engine.layout.record / "runs" / self._name(request)

    def _demand(self, request: Request) -> Demand:
        wanted = [each.resources for each in self._involved(request)]
        return Demand(
            threads=wanted[0].cpus or self.engine.executor.threads or self.threads,
            gpus=max(each.gpus for each in wanted),
            memory=max(parse_size(each.memory) if each.memory else 0 for each in wanted),
        )

    def _launch(self, request: Request) -> Launch:
        # Keyed like a run, so that nothing cached outlives a change of code or environment.
        owner = [self.version.sha256, self.installed.sha256, request.is_agents]
        return Launch(
            request,
            self.installed,
            artifact=self.engine.layout.artifact,
            cache=self.engine.layout.work / "caches" / digest(owner)[:16],
            demand=self._demand(request),
            network=self.needs_network(request),
            limit=self.limit(request),
            secrets=self.secrets_of(request),
        )

    def _entry(self, request: Request, done: Finished) -> RunEntry:
        kept, outcome = self._folder(request), done.outcome
        summary, footprint = launcher_summary(kept / "status.json"), Reads.of(kept).footprint
        return RunEntry(
            kind=request.kind,
            id=kept.name,
            key=self.key(request),
            experiment=request.experiment.id,
            variant=request.variant.id if request.variant else None,
            index=request.index,
            seed=request.seed,
            command=request.command,
            hidden=request.hidden,
            started=outcome.started,
            ended=outcome.ended,
            seconds=outcome.seconds,
            limit=outcome.limit,
            exit=outcome.exit,
            sandbox=outcome.sandbox,
            network=outcome.network,
            executor=self.engine.executor.name,
            job=done.job,
            machine=done.machine,
            interruptions=done.interruptions,
            resources=Usage(
                threads=outcome.threads,
                gpus=0 if outcome.is_on_cpu else self._demand(request).gpus,
                cpu_seconds=summary.get("cpu_seconds"),
                peak_memory=summary.get("peak_memory"),
            ),
            plan_sha256=self.plan.sha256,
            code_sha256=self.version.sha256,
            footprint_sha256=self.version.hash_at(footprint) if footprint else None,
            environment_sha256=self.installed.sha256,
            traced=outcome.traced,
            inputs=dict(sorted(self._inputs(outcome, request, summary.get("removed", [])))),
            outputs=self.hasher.tree(kept),
        )

    def _inputs(
        self, outcome: Outcome, request: Request, removed: list[str]
    ) -> Iterator[tuple[str, str]]:
        """Name and hash each file read. Those of the environment are covered by the lock."""
        data_read, code_read = outcome.data_read, outcome.code_read
        for data in self.plan.data_of(request.experiment):
            folder = f"{data.path}/"
            count = sum(name.startswith(folder) for name in (*data_read, *code_read))
            if data.sha256 and count > _MOST_LISTED:  # the folder's hash stands for its files
                yield f"data/{data.path}", data.sha256
                data_read = [name for name in data_read if not name.startswith(folder)]
                code_read = [n for n in code_read if not n.startswith(folder) or n in self.code]
        for name in data_read:
            with suppress(OSError):
                yield f"data/{name}", self.hasher.file(self.engine.data / name)
        gone = tuple(f"{name}/" for name in removed)
        for name in (name for name in code_read if not f"{name}/".startswith(gone)):
            made = [need for need in request.needs if f"files/{name}" in need.outputs]
            if made:
                yield f"needs/{made[-1].experiment}/{name}", made[-1].outputs[f"files/{name}"]
            elif origin := self._data_file(request.experiment, name):  # the launcher's copy of it
                yield f"data/{origin}", self.hasher.file((self.engine.data / origin).resolve())
            elif sha256 := request.overlaid.get(name, self.code.get(name)):
                yield f"src/{name}", sha256

    def _data_file(self, experiment: Experiment, name: str) -> str | None:
        """Where under the data root a file of the run's copy comes from, if it is data."""
        for data in self.plan.data_of(experiment):
            inner = posixpath.relpath(name, posixpath.dirname(data.path) or ".")
            is_own = f"{name}/".startswith(f"{data.path}/")
            origin = name if is_own else f"{data.path}.unpacked/{inner}"
            if not inner.startswith("../") and (self.engine.data / origin).is_file():
                return origin
        return None
