"""All that rules can say of each task, before any experiment or model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rra.auditor.attempts import History
from rra.auditor.biases import biases
from rra.auditor.choices import choices
from rra.auditor.constants import written_in
from rra.auditor.derived import conclusion_faults, formula_suspicions, with_operands
from rra.auditor.edits import changed_code
from rra.auditor.emission import Emission, Emitters
from rra.auditor.evidence import EvidenceTracer
from rra.auditor.numbers import TaskNumbers
from rra.auditor.operands import operands
from rra.auditor.protocol import ProtocolChecks
from rra.auditor.rests_on import rests_on, shipped_results
from rra.auditor.search_limit import many_searches
from rra.auditor.shapes import shapes
from rra.auditor.shipped import shipped_values
from rra.auditor.stored_build import RESULTS, StoredBuild
from rra.auditor.suspicions import SuspectedViolation, confirmed, task_audit, verdict_of
from rra.auditor.traced_task import TracedTask
from rra.base.units import listed
from rra.codebase.filenames import MAKEFILES, PYTHON_SUFFIXES, is_code
from rra.codebase.languages import modules_of
from rra.codebase.products import Products
from rra.records.audit import Audit
from rra.records.results import Finding
from rra.verdict.formulas import OPERAND_INVALID


@dataclass
class CheckedTask:
    suspicions: list[SuspectedViolation]
    traced: TracedTask | None = None  # if its value is what its evidence gives
    rests_on: Sequence[str] = ()


class _Executed:
    """What is known of one set of executed files, which many tasks share."""

    def __init__(self, traced: TracedTask, products: Products) -> None:
        stored = traced.stored
        modules = modules_of(stored.code, traced.reads)
        self.emitters, self.products = Emitters(modules), products.among(traced.reads)
        self.biases = [suspicion for module in modules for suspicion in biases(stored, module)]


def check_tasks(stored: StoredBuild) -> dict[str, CheckedTask]:
    return with_overruled(stored, own_checks(stored))


@many_searches()
def own_checks(stored: StoredBuild) -> dict[str, CheckedTask]:
    """What the evidence shows, whether or not the results already call a task invalid."""
    tracer, history, products = EvidenceTracer(stored), History(stored), Products(stored.code)
    formulas = formula_suspicions(stored)
    found = {
        task.id: CheckedTask(formulas[task.id])
        if task.id in formulas
        else CheckedTask(*tracer.trace(task))
        for task in tracer.tasks()
    }
    executed: dict[tuple[str, ...], _Executed] = {}
    protocol = ProtocolChecks(stored)
    for each in found.values():
        if not (traced := each.traced):
            continue
        each.suspicions += history.suspicions(traced) if traced.runs else ()
        each.suspicions += protocol.suspicions(traced)
        try:
            if traced.reads not in executed:
                executed[traced.reads] = _Executed(traced, products)
            _search(each, traced, executed[traced.reads])
        except RecursionError:
            message = "The code is nested too deeply to be searched."
            each.suspicions.append(SuspectedViolation("code-unread", None, message, traced.in_plan))
    for name, suspicion in (*tracer.unplanned(), *history.dropped().items()):
        found.setdefault(name, CheckedTask([])).suspicions.append(suspicion)
    return found


def _search(checked: CheckedTask, traced: TracedTask, executed: _Executed) -> None:
    emission, task_numbers = executed.emitters.of(traced), TaskNumbers(traced)
    paths = checked.rests_on = rests_on(emission, task_numbers, executed.products)
    checked.suspicions += [
        *(*written_in(emission, task_numbers), *shipped_values(emission, task_numbers)),
        *(
            *shipped_results(emission, task_numbers, paths),
            *changed_code(emission),
            *shapes(emission),
        ),
        *(*choices(emission), *operands(emission), *executed.biases, *_unread(emission)),
    ]


def _unread(emission: Emission) -> Iterator[SuspectedViolation]:
    """Rules follow a number only through Python, so they cannot clear other code."""
    traced = emission.traced
    unread = [
        path for path in traced.reads if is_code(path) and path not in emission.program.modules
    ]
    if emission.slots or emission.fixed_print:  # Python prints it, and scripts only start that
        unread = [path for path in unread if path.endswith(PYTHON_SUFFIXES)]
    elif emission.program.modules:
        unread = [path for path in unread if not path.endswith((".sh", ".bash", *MAKEFILES))]
    if unread:
        message = (
            f"The audit cannot follow the number through {listed(unread, 3)}; it has searched "
            "that code only as text."
        )
        yield SuspectedViolation(
            "code-unread", None, message, (traced.stored.in_src(unread[0]), None)
        )


def with_overruled(stored: StoredBuild, found: dict[str, CheckedTask]) -> dict[str, CheckedTask]:
    """A build may have known more than this folder shows, as when an artifact has no record."""
    place = RESULTS if stored.entries else stored.manifest_path
    for task in stored.results.tasks if stored.results else ():
        if task.status == "invalid" and task.id in found and task.reason_code != OPERAND_INVALID:
            own, code = found[task.id].suspicions, task.reason_code or "invalid"
            if verdict_of(own) != "invalid":
                own.append(confirmed(code, "copied", task.reason or "", place))
    return found


def outcome(
    stored: StoredBuild, checked_tasks: dict[str, CheckedTask], findings: Sequence[Finding] = ()
) -> Audit:
    tasks = tuple(
        task_audit(name, each.suspicions, each.traced.sha256 if each.traced else None)
        for name, each in checked_tasks.items()
    )
    told = {(f.code, f.path, f.message) for task in tasks for f in task.findings}
    placed = (f.model_copy(update={"path": stored.top + (f.path or "")}) for f in stored.faults)
    others = [fault for fault in placed if (fault.code, fault.path, fault.message) not in told]
    if stored.break_in_chain and not any(code == "ledger-broken" for code, _, _ in told):
        message = f"No run can be checked against the ledger: {stored.break_in_chain}."
        others.append(Finding(code="ledger-broken", severity="error", message=message))
    return Audit(
        subject=stored.subject,
        subject_sha256=stored.sha256,
        tasks=with_operands(stored.plan, tasks),
        findings=(*findings, *others, *conclusion_faults(stored)),
    )
