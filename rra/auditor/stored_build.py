"""What a finished build, reproduction or artifact has stored. Nothing in it is trusted."""

import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from rra.artifact.documents import MANIFEST
from rra.artifact.scripts import grid_name, launcher_name, tasks_name
from rra.artifact.validate import validate_folder
from rra.base.errors import RraError
from rra.base.files import digest, sha256_bytes
from rra.base.layout import MARKER
from rra.base.record import is_inner, refuse_newer
from rra.base.saved import check_format
from rra.base.tree import Hasher, Tree
from rra.base.untrusted import UntrustedFolder
from rra.codebase.revision import Revision
from rra.execution.ledger import BrokenLedger, Ledger
from rra.execution.version import Version
from rra.extract import last_lines
from rra.records.ledger import GENESIS, PlanEntry, RunEntry
from rra.records.plan import Plan
from rra.records.planchecks import plan_faults
from rra.records.results import Results
from rra.verdict.judge import Judge
from rra.verdict.recheck import recheck

LEDGER, RESULTS = "record/ledger.jsonl", "record/results.json"

_LARGEST = 2**30
_EMPTY = sha256_bytes(b"")


class StoredBuild:
    def __init__(
        self, root: Path, hasher: Hasher | None = None, results: Results | None = None
    ) -> None:
        """A command that is at work in `root` gives its own `hasher` and its unwritten `results`.

        That store of hashes trusts file times, so nobody else may use it.
        """
        self.root, self.hasher = root, hasher or Hasher()
        self.folder = UntrustedFolder(root)
        self.top = "" if os.path.lexists(root / MANIFEST) else "artifact/"
        for name in ("artifact", "record", f"{self.top}src") if self.top else ("src",):
            if (root / name).is_symlink():
                raise RraError(
                    f"{root / name} is a link, and an audit reads nothing outside its folder.",
                    hint="Put the folder itself there.",
                )
        check_format(self.read(MARKER), f"The build in {root}")
        if not self.folder.is_file(self.manifest_path):
            raise RraError(
                f"{root} is not a build, a reproduction or an artifact: it has no {MANIFEST}.",
                hint="Give the folder that `rra build` or `rra run` made, once that has ended.",
            )
        manifest, self.faults = validate_folder(root / self.top, self.hasher)
        broken = [f for f in self.faults if not manifest or f.code == "plan-invalid"]
        if not manifest or broken:
            raise RraError(
                f"{root / self.manifest_path} is damaged: {broken[0].message}",
                hint="`rra validate` lists its faults.",
            )
        self.manifest, self.plan = manifest, manifest.plan
        self.faults += recheck(manifest)
        source = root / self.top / "src"
        self.code = Revision(source, self.hasher.tree(source))
        self.subject: Literal["build", "reproduction", "artifact"] = "artifact"
        if self.top and (root / "record").is_dir():
            is_later = self.folder.is_file("record/reproduction.json")
            self.subject = "reproduction" if is_later else "build"
        self.results = results or self._results()
        rule = manifest.verdict_rule
        if self.subject == "reproduction" and self.results:
            rule = self.results.verdict_rule
        self.judge = Judge(rule, self.plan.same_seeds)
        self.entries: list[PlanEntry | RunEntry] = []
        self.broken_line: int | None = None  # of the ledger, where `break_in_chain` is about one
        self.break_in_chain = None if self.subject == "artifact" else self._read_ledger()
        self.line_of = {entry.hash: number for number, entry in enumerate(self.entries, 1)}
        self.runs = {entry.id: entry for entry in self.entries if isinstance(entry, RunEntry)}
        self._outputs: dict[str, Tree] = {}
        self._has_link: dict[str, bool] = {}
        self._raw_differs: dict[str, bool] = {}
        self._metrics: dict[str, object] = {}

    @property
    def manifest_path(self) -> str:
        return self.top + MANIFEST

    @property
    def sha256(self) -> str:
        head = self.entries[-1].hash if self.entries else GENESIS
        # Without defaults, so that a field added in a later release voids no audit.
        results = self.results and self.results.model_dump(mode="json", exclude_defaults=True)
        return digest([self.hasher.file(self.root / self.manifest_path), results, head])

    def version(self, tree: Tree) -> Version:
        return Version(tree, self.code.raw, self.root)

    @cached_property
    def _versions(self) -> list[Version]:
        return [self.version(self.manifest.code), self.version(self.code.tree)]

    def is_of_this_code(self, run: RunEntry) -> bool:
        return any(run.code_sha256 == version.sha256 for version in self._versions)

    def holds(self, run: RunEntry) -> bool:
        """Whether a run holds for src/ as the manifest lists it, or as it is."""
        return any(version.holds(run) for version in self._versions)

    @cached_property
    def frozen(self) -> list[PlanEntry]:
        return [entry for entry in self.entries if isinstance(entry, PlanEntry)]

    @cached_property
    def first_frozen(self) -> dict[str, PlanEntry]:
        return {e.plan_sha256: e for e in reversed(self.frozen)}

    @cached_property
    def launched_by(self) -> dict[str, str]:
        """The files of the artifact that serve one experiment or grid, each with its id."""
        names = (launcher_name, tasks_name, grid_name)
        return {name(each): each for each in self.plan.points for name in names}

    @cached_property
    def remade(self) -> dict[str, set[str]]:
        """By experiment, the shipped files that a probe has computed again."""
        found: dict[str, set[str]] = {}
        for end in self.results.experiments if self.results else ():
            found.setdefault(end.id, set()).update(end.remade)
        return found

    def raw_differs(self, path: str) -> bool:
        """Whether the record keeps another raw file than the manifest gives."""
        if path not in self._raw_differs:
            self._raw_differs[path] = self.folder.is_file(kept := f"record/raw/{path}") and (
                self.hasher.file(self.root / kept) != self.manifest.source.files.get(path)
            )
        return self._raw_differs[path]

    def in_src(self, path: str) -> str:
        return f"{self.top}src/{path}"

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        lines = enumerate((self.read(self.manifest_path) or b"").split(b"\n"), 1)
        found = [(line.strip(b" ,"), number) for number, line in lines if b'"id": ' in line]
        return dict(reversed(found))

    def line_in_manifest(self, name: str) -> int | None:
        return self._ids.get(f'"id": {json.dumps(name)}'.encode())

    def read(self, path: str, most: int = _LARGEST) -> bytes | None:
        return self.folder.read(path, most)

    def outputs(self, run: RunEntry) -> Tree:
        """What its folder holds now."""
        if run.id not in self._outputs:
            is_there = self.folder.is_folder(run.folder)
            self._outputs[run.id] = self.hasher.tree(self.root / run.folder) if is_there else {}
        return self._outputs[run.id]

    def has_link(self, run: RunEntry) -> bool:
        if run.id not in self._has_link:
            paths = (f"{self.root}/{run.folder}/{name}" for name in self.outputs(run))
            self._has_link[run.id] = any(map(os.path.islink, paths))
        return self._has_link[run.id]

    def ending(self, run: RunEntry, log: str) -> list[str]:
        """The last lines of a log, for a run whose folder has been found readable."""
        if self.outputs(run).get(log) == _EMPTY:
            return []
        return last_lines(Path(f"{self.root}/{run.folder}/{log}"))

    def metrics(self, run: RunEntry) -> dict[str, object]:
        """What its launcher read. Empty if that is absent or damaged."""
        if run.id not in self._metrics:
            self._metrics[run.id] = None
            with suppress(ValueError, RecursionError):
                self._metrics[run.id] = json.loads(self.read(f"{run.folder}/metrics.json") or b"")
        found = self._metrics[run.id]
        return found if isinstance(found, dict) else {}

    @cached_property
    def plans(self) -> dict[str, Plan]:
        """Each version that the ledger names and the record really has, by its hash."""
        found = {self.plan.sha256: self.plan}
        for sha256 in self.first_frozen.keys() - found.keys():
            with suppress(ValueError, RecursionError):
                plan = Plan.model_validate_json(self.read(f"record/plans/{sha256}.json") or b"")
                if plan.sha256 == sha256 and not any(plan_faults(plan)):
                    found[sha256] = plan
        return found

    def _results(self) -> Results | None:
        if self.subject == "artifact":
            return self.manifest.observations
        content, path = self.read(RESULTS), self.root / RESULTS
        if content is None and self.subject == "build" and self.manifest.observations:
            return self.manifest.observations
        try:
            refuse_newer(document := json.loads(content or b""), str(path))
            return Results.model_validate(document, extra="ignore")
        except (ValueError, RecursionError):
            raise RraError(
                f"{path} is {'absent' if content is None else 'damaged'}, so no result is known.",
                hint=f"Restore it, or audit {self.root / 'artifact'} alone.",
            ) from None

    def _read_ledger(self) -> str | None:
        """What is wrong with the chain."""
        if (content := self.read(LEDGER)) is None:
            return "it is absent"
        head = self.manifest.ledger_head if self.subject == "build" else GENESIS
        whole_lines = content[: content.rfind(b"\n") + 1]  # or Ledger would cut the file there
        try:
            ledger = Ledger(self.root / LEDGER, head, whole_lines)
        except RecursionError:
            return "a line is not a ledger entry"
        except BrokenLedger as error:
            self.broken_line = error.line
            return error.fault
        every: list[PlanEntry | RunEntry] = [*ledger.plans, *ledger.runs.values()]
        after, entries, last = {entry.previous: entry for entry in every}, [], GENESIS
        while last in after:
            entries.append(after[last])
            last = entries[-1].hash
        if last != ledger.head:
            return "two of its runs have the same id"
        for run in ledger.runs.values():
            names = [run.id, *run.inputs, *run.outputs]
            if "/" in run.id or not all(is_inner(n) and ".." not in n.split("/") for n in names):
                self.broken_line = entries.index(run) + 1
                return f"line {self.broken_line} names a path outside the record"
        self.entries = entries
        return None
