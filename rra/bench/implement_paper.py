"""Implement one paper of a suite, once, from nothing that its grading rests on."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rra.agents.backend import Stopped
from rra.agents.outside import WAITING
from rra.base.errors import RraError
from rra.base.files import digest, to_json, write_file
from rra.base.inputs import read_input
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.record import Record
from rra.base.saved import read_saved
from rra.bench.entries import Entry
from rra.pipeline.invocation import Agents, text_or_file
from rra.records.bench import SuiteImplementation
from rra.records.usage import RoleUsage, usage_in

_WITHHELD = ("rubric", "judge_addendum", "reference", "references")


class _Saved(Record):
    format: Literal[1] = 1
    inputs: str  # a hash of all that the implementer was given, and of who it was
    is_finished: bool = False


def check_withheld(given: SuiteImplementation, suite: Path, data: str | None) -> None:
    """The implementer can read the paper, the requirements and the whole data folder."""
    shown = {key: getattr(given, key) for key in ("paper", "requirements", "addendum")}
    withheld = {key: getattr(given, key) for key in _WITHHELD}
    withheld["suite, with its values,"] = given.values and str(suite)
    for name, outer in (shown | {"data": given.data or data}).items():
        for key, inner in withheld.items():
            if outer and inner and _lies_in(inner, outer):
                raise RraError(
                    f"{given.id}: its {key} would reach the implementer through its {name}.",
                    hint=f"Move it out of {outer}.",
                )


def _lies_in(inner: str, outer: str) -> bool:
    are_local = os.path.exists(inner) and os.path.exists(outer)
    return are_local and Path(inner).resolve().is_relative_to(Path(outer).resolve())


@dataclass(frozen=True)
class Implementer:
    root: Path
    agents: Agents
    options: dict[str, Any]  # limits and where to run, as `implement` takes them
    progress: Progress

    def folder(self, name: str) -> Path:
        return self.root / "papers" / name / "implementation"

    def usage(self, but: Path | None = None) -> list[RoleUsage]:
        folders = sorted(self.root.glob("papers/*/implementation/"))
        return [u for each in folders if each != but for u in usage_in(Layout(each).transcripts)]

    def implement(self, entry: Entry) -> None:
        """Raises Stopped at a pause."""
        from rra.api.implement import implement

        given, folder = entry.given, self.folder(entry.given.id)
        keys = given.model_dump(include={"mode", "lineage", "tables", "rows", "max_rounds"})
        keys |= {"requirements": _requirements(given)}
        who = [self.agents.models, self.agents.agent]
        store, inputs = folder.with_suffix(".json"), digest([entry.paper, keys, who])
        saved = read_saved(store, _Saved)
        if saved and saved.inputs != inputs and Layout(folder).transcripts.exists():
            raise RraError(
                f"{given.id} was begun from other inputs, or by another model or agent.",
                hint=f"Give -o a new folder, or delete {folder.parent}.",
            )
        if saved and saved.is_finished and folder.is_dir() and not self.options["retry"]:
            return
        write_file(store, to_json(_Saved(inputs=inputs)))
        self.progress.stage(f"{given.id}: implementation")
        keys |= (
            self.options
            | self._agent_options(folder)
            | ({"data": given.data} if given.data else {})
        )
        results = implement(given.paper, folder, progress=self.progress, **keys)
        if results.stopped:
            first = results.findings[0]
            is_driven = results.stopped == WAITING
            hint = f"rra next {shlex.quote(str(folder))}" if is_driven else first.mend
            raise Stopped(results.stopped, f"{given.id}: {first.message}", hint or "")
        write_file(store, to_json(_Saved(inputs=inputs, is_finished=True)))

    def _agent_options(self, folder: Path) -> dict[str, Any]:
        spent = [*self.usage(but=folder), *usage_in(Layout(self.root).transcripts)]
        agents = self.agents.after_spending(spent)
        return agents.model_dump(exclude={"models"}) | {"model": agents.models}


def _requirements(given: SuiteImplementation) -> str | None:
    addendum = read_input(Path(given.addendum)).strip() if given.addendum else None
    return "\n\n".join(filter(None, [text_or_file(given.requirements), addendum])) or None
