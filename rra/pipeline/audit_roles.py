"""The Auditor's roles inside a build, played by the build's own model or agent."""

from functools import partial
from typing import get_args

from rra.agents.backend import AgentBackend
from rra.auditor.opinions import AuditRole
from rra.auditor.own_folder import claimed, recall_experiments
from rra.auditor.saved import saved_audit
from rra.auditor.static_checks import own_checks
from rra.auditor.stored_build import StoredBuild
from rra.auditor.with_roles import audit_with_roles
from rra.base.files import to_json, write_file
from rra.base.layout import AUDIT
from rra.pipeline.backend_choice import AgentConfig, backend_for
from rra.pipeline.context import BuildContext
from rra.pipeline.driver import Play, Steps
from rra.pipeline.final_results import results_of
from rra.pipeline.review_feedback import RoleName
from rra.pipeline.stage_results import Packaged
from rra.records.audit import Audit
from rra.records.usage import usage_in


def ask_auditor(ctx: BuildContext, packaged: Packaged) -> Steps[None]:
    """With no model or agent it does nothing. The Packager applies what the roles have decided."""
    yield Play(packaged, partial(_play, ctx, packaged))


def _play(ctx: BuildContext, packaged: Packaged, config: AgentConfig) -> bool:
    root, backend = ctx.layout.root, _backend(ctx, config)
    if not backend or not backend.name("finder"):
        return False
    stored = StoredBuild(root, ctx.hasher, results_of(ctx, packaged, packaged.audited))
    checked, before = own_checks(stored), saved_audit(stored)
    with claimed(root):
        recall_experiments(root, checked)
        if config.guard:
            config.guard.close()
        result, stop = audit_with_roles(stored, checked, backend, ctx.progress, in_build=True)
        if stop:
            raise stop
        if config.guard:
            config.guard.check()
        write_file(root / AUDIT, to_json(result))
    for finding in result.findings:
        if finding.code == "role-unfinished":
            ctx.progress.warn(finding.message)
    return _decided(result) != _decided(before)


def _backend(ctx: BuildContext, config: AgentConfig) -> AgentBackend | None:
    """A model has the money that the other roles have left."""
    if not config.asked_for.models:
        return config.backend
    left = config.asked_for.after_spending(usage_in(ctx.layout.transcripts))
    return backend_for(left, ctx.layout, ctx.progress, (*get_args(RoleName), *get_args(AuditRole)))


def _decided(audit: Audit | None) -> set[object]:
    tasks = audit.tasks if audit else ()
    return {(task.runs_sha256, each) for task in tasks for each in task.findings if each.account}
