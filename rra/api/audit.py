"""`audit`: trace every value of a finished folder to its evidence.

In the folder it writes audit/ and the report. What roles decide also enters the results and guide.
"""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import get_args

from rra.agents.backend import AgentBackend
from rra.agents.outside import WAITING, ExternalAgent
from rra.artifact.documents import MANIFEST
from rra.auditor.ablations import ablation_runner
from rra.auditor.opinions import AuditRole
from rra.auditor.own_folder import (
    claimed,
    keep_experiments,
    note_open_role,
    open_role,
    own_layout,
    recall_experiments,
)
from rra.auditor.saved import with_charges
from rra.auditor.static_checks import CheckedTask, check_tasks, outcome, own_checks
from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import verdict_of
from rra.base.errors import RraError
from rra.base.files import remove, to_json, write_file
from rra.base.layout import AUDIT, REPORT
from rra.base.progress import Progress, Warnings
from rra.base.record import StrPath
from rra.base.saved import check_format
from rra.execution.options import ExecutionOptions, execution_options
from rra.pipeline.backend_choice import backend_for
from rra.pipeline.invocation import agents_of, seconds
from rra.publish.report.main import keep_report
from rra.records.audit import Audit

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
    own = own_layout(root)
    backend = backend_for(agents, own, progress, get_args(AuditRole))
    progress.stage("Tracing each value to its evidence")
    try:
        stored = StoredBuild(root)
        check_format(stored.read(AUDIT), str(root / AUDIT))
        screened = own_checks(stored) if backend else check_tasks(stored)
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
            stack.enter_context(claimed(root))
        except OSError as error:
            said = f"Cannot write to {own.root}: {error.strerror}."
            if backend:
                raise RraError(said, hint="Audit a copy of the folder.") from None
            progress.warn(f"{said} No lead is settled by experiment.")
            return outcome(stored, screened)
        is_quick = not any(lead.ablations for e in screened.values() for lead in e.suspicions)
        if rerun:
            _settle(stored, screened, own.root / "trials", where, limit, progress, allow_network)
        if backend:
            keep_experiments(root, screened)
            return _with_roles(stored, screened, backend, progress)
        note_open_role(root, None)
        result = with_charges(stored, outcome(stored, screened))
        write_file(root / AUDIT, to_json(result))
        if (root / REPORT).is_file():
            # After trials, time has passed, and the page reads the folder again.
            keep_report(root, progress, ruled=(stored, result) if is_quick else None)
        return result


def resume_audit(root: Path, agent: ExternalAgent, progress: Progress) -> Audit | None:
    """One command of an agent that drives `rra audit`. None if no such audit is waiting."""
    if not (role := open_role(root)) or not role.subject_sha256:
        return None
    stored = StoredBuild(root)
    with claimed(root):
        if stored.sha256 != role.subject_sha256:  # it has been built again
            note_open_role(root, None)
            return None
        screened = own_checks(stored)
        recall_experiments(root, screened)
        return _with_roles(stored, screened, agent, progress)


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


def _with_roles(
    stored: StoredBuild, screened: dict[str, CheckedTask], backend: AgentBackend, progress: Progress
) -> Audit:
    from rra.auditor.with_roles import audit_with_roles  # slow to load, and most audits have none
    from rra.pipeline.audited_results import apply_audit

    def state() -> list[object]:
        return [stored.hasher.tree(root / name) for name in ("artifact", "record")]

    root = stored.root
    before = state()
    result, stop = audit_with_roles(stored, screened, backend, progress)
    if state() != before:  # an outside agent has the user's rights
        remove(own_layout(root).transcripts)
        raise RraError(
            f"The artifact or the record in {root} changed while the roles were played.",
            hint="Their answers are discarded. Restore the folder, and audit it again.",
        )
    if stop:  # it has not yet come to all that an earlier one held against these runs
        result = with_charges(stored, result)
    write_file(root / AUDIT, to_json(result))
    if stop and stop.code == WAITING:
        return result
    if not stop and apply_audit(stored, progress):
        result = result.model_copy(update={"subject_sha256": StoredBuild(root).sha256})
        write_file(root / AUDIT, to_json(result))
    if (root / REPORT).is_file():
        keep_report(root, progress)
    return result
