"""`audit`: trace every value of a finished folder to its evidence.

In the folder it writes only audit/, and the report again.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import get_args

from rra.agents.backend import AgentBackend, Stopped
from rra.agents.outside import EXTERNAL
from rra.artifact.documents import MANIFEST
from rra.auditor.ablations import ablation_runner
from rra.auditor.model_review import ModelReview
from rra.auditor.opinions import AuditRole
from rra.auditor.static_checks import CheckedTask, check_tasks, outcome
from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import verdict_of
from rra.base import locks
from rra.base.errors import RraError
from rra.base.files import remove, to_json, write_file
from rra.base.layout import AUDIT, REPORT, Layout
from rra.base.progress import Progress, Warnings
from rra.base.record import StrPath
from rra.base.saved import check_format
from rra.base.tree import walk
from rra.execution.options import ExecutionOptions, execution_options
from rra.pipeline.backend_choice import backend_for
from rra.pipeline.invocation import agents_of, seconds
from rra.publish.report.main import keep_report
from rra.records.audit import Audit
from rra.records.results import Finding
from rra.records.usage import usage_in

_TRIAL_LIMIT = 600.0


def audit(
    folder: StrPath,
    *,
    rerun: bool = True,
    timeout: str | float | None = None,
    sandbox: str = "auto",
    trust: bool = False,
    pass_env: Sequence[str] = (),
    allow_network: bool = False,
    base_image: str | None = None,
    data: StrPath | None = None,
    executor: str = "local",
    slurm: Sequence[str] = (),
    model: str | Sequence[str] | None = None,
    base_url: str | None = None,
    agent: str | None = None,
    max_cost: float | None = None,
    max_steps: int = 80,
    max_time: str | float | None = None,
    prices: StrPath | None = None,
    context: int | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Audit a build, a folder of `run`, or an artifact. The arguments are `rra audit`'s.

    Raises RraError for bad input. Evidence that is false or gone is no error, but a verdict.
    """
    root, progress = Path(os.path.realpath(Path(folder).expanduser())), progress or Warnings()
    root = root.parent if root.name == MANIFEST else root
    where = execution_options(sandbox, base_image, data, executor, slurm, trust, pass_env=pass_env)
    limit = seconds(timeout, "--timeout") or _TRIAL_LIMIT
    if agent == EXTERNAL:
        raise RraError("An audit cannot be driven from outside.", hint="Give --agent a command.")
    agents = agents_of(
        model=model,
        base_url=base_url,
        agent=agent,
        max_cost=max_cost,
        max_steps=max_steps,
        max_time=max_time,
        prices=prices,
        context=context,
    )
    own = Layout(root / "audit")
    backend = backend_for(agents, own, progress, get_args(AuditRole))
    progress.stage("Tracing each value to its evidence")
    try:
        stored = StoredBuild(root)
        check_format(stored.read(AUDIT), str(root / AUDIT))
        screened = check_tasks(stored)
    except OSError as error:
        raise RraError(f"Cannot read {error.filename or root}: {error.strerror}.") from None
    if stored.subject == "artifact":
        if backend:
            raise RraError(
                f"{root} has no record, so a model would have no runs to examine.",
                hint="Audit it without one, or audit the folder that `rra run` makes from it.",
            )
        return outcome(stored, screened)
    with ExitStack() as stack:
        try:
            stack.enter_context(_claimed(own))
        except OSError as error:
            said = f"Cannot write to {own.root}: {error.strerror}."
            if backend:
                raise RraError(said, hint="Audit a copy of the folder.") from None
            progress.warn(f"{said} No lead is settled by experiment.")
            return outcome(stored, screened)
        is_quick = not backend and not any(
            lead.ablations for e in screened.values() for lead in e.suspicions
        )
        if rerun:
            _settle(stored, screened, own.root / "trials", where, limit, progress, allow_network)
        findings, stopped = (
            _review(stored, screened, backend, own, progress) if backend else ([], None)
        )
        usage = usage_in(own.transcripts) if backend else ()
        result = outcome(stored, screened, findings)
        result = result.model_copy(update={"usage": usage, "stopped": stopped})
        write_file(root / AUDIT, to_json(result))
        if (root / REPORT).is_file():
            # After trials or a hearing, time has passed, and the page reads the folder again.
            keep_report(root, progress, ruled=(stored, result) if is_quick else None)
        return result


@contextmanager
def _claimed(own: Layout) -> Iterator[None]:
    """The folder may have come with the record, so no link in it is trusted."""
    found = (
        ()
        if own.root.is_symlink()
        else walk(own.root, lambda p: p.startswith(("trials/", ".work/")))
    )
    if link := next(
        (p for p in (own.root, *(own.root / n for n in found)) if p.is_symlink()), None
    ):
        raise RraError(f"{link} is a link, which an audit never makes.", hint=f"Delete {own.root}.")
    own.root.mkdir(exist_ok=True)
    with (own.root / "lock").open("ab+") as lock:
        if not locks.try_lock(lock):
            raise RraError(f"Another audit is using {own.root}.", hint="Wait for it.")
        remove(own.work)
        own.temporary.mkdir(parents=True)
        try:
            yield
        finally:
            remove(own.work)


def _settle(
    stored: StoredBuild,
    screened: dict[str, CheckedTask],
    folder: Path,
    where: ExecutionOptions,
    limit: float,
    progress: Progress,
    allow_network: bool,
) -> None:
    with ablation_runner(folder, stored, where, limit, progress, allow_network) as rig:
        for each in screened.values():
            for number, lead in enumerate(each.suspicions):
                if each.traced and lead.ablations and verdict_of(each.suspicions) != "invalid":
                    each.suspicions[number] = rig.settled(each.traced, lead)


def _review(
    stored: StoredBuild,
    screened: dict[str, CheckedTask],
    backend: AgentBackend,
    own: Layout,
    progress: Progress,
) -> tuple[list[Finding], str | None]:
    def state() -> list[object]:
        return [stored.hasher.tree(stored.root / name) for name in ("artifact", "record")]

    review, before, stopped = ModelReview(stored, backend, own.transcripts, progress), state(), None
    try:
        review.review_all(screened)
    except Stopped as stop:
        review.findings.insert(0, stop.finding)
        stopped = stop.code
    if state() != before:  # an outside agent has the user's rights
        remove(own.transcripts)
        raise RraError(
            f"The artifact or the record in {stored.root} changed while the roles were played.",
            hint="Their answers are discarded. Restore the folder, and audit it again.",
        )
    return review.findings, stopped
