"""All that rules can say of each task, before any experiment or model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rra.auditor.attempts import History
from rra.auditor.biases import biases
from rra.auditor.case import Case
from rra.auditor.choices import choices
from rra.auditor.constants import written_in
from rra.auditor.edits import changed_code
from rra.auditor.emission import Emission, Emitters
from rra.auditor.evidence import Tracer
from rra.auditor.numbers import Sought
from rra.auditor.operands import operands
from rra.auditor.protocol import protocol
from rra.auditor.rests_on import resting_leads, rests_on
from rra.auditor.shapes import shapes
from rra.auditor.shipped import shipped_values
from rra.auditor.stored_build import RESULTS, StoredBuild
from rra.auditor.suspicions import SuspectedViolation, proved, task_audit, verdict_of
from rra.base.units import listed
from rra.codebase.filenames import MAKEFILES, PYTHON_SUFFIXES, is_code
from rra.codebase.languages import modules_of
from rra.codebase.products import Products
from rra.records.audit import Audit
from rra.records.results import Finding


@dataclass
class Screened:
    leads: list[SuspectedViolation]
    case: Case | None = None  # if its value is what its evidence gives
    rests_on: Sequence[str] = ()


class _Executed:
    """What is known of one set of executed files, which many tasks share."""

    def __init__(self, case: Case, products: Products) -> None:
        stored = case.stored
        modules = modules_of(stored.code, case.reads)
        self.emitters, self.products = Emitters(modules), products.among(case.reads)
        self.biases = [lead for module in modules for lead in biases(stored, module)]


def screen(stored: StoredBuild) -> dict[str, Screened]:
    tracer, history, products = Tracer(stored), History(stored), Products(stored.code)
    found = {task.id: Screened(*tracer.trace(task)) for task in tracer.tasks()}
    executed: dict[tuple[str, ...], _Executed] = {}
    for each in found.values():
        if not (case := each.case):
            continue
        each.leads += [*(history.leads(case) if case.runs else ()), *protocol(case)]
        try:
            if case.reads not in executed:
                executed[case.reads] = _Executed(case, products)
            _search(each, case, executed[case.reads])
        except RecursionError:
            message = "The code is nested too deeply to be searched."
            each.leads.append(SuspectedViolation("code-unread", None, message, case.in_plan))
    for name, lead in (*tracer.strays(), *history.dropped().items(), *_overruled(stored, found)):
        found.setdefault(name, Screened([])).leads.append(lead)
    return found


def _search(screened: Screened, case: Case, executed: _Executed) -> None:
    emission, sought = executed.emitters.of(case), Sought(case)
    paths = screened.rests_on = rests_on(emission, sought, executed.products)
    screened.leads += [
        *(*written_in(emission, sought), *shipped_values(emission, sought)),
        *(*resting_leads(emission, sought, paths), *changed_code(emission), *shapes(emission)),
        *(*choices(emission), *operands(emission), *executed.biases, *_unread(emission)),
    ]


def _unread(emission: Emission) -> Iterator[SuspectedViolation]:
    """Rules follow a number only through Python, so their silence on other code shows nothing."""
    case = emission.case
    unread = [path for path in case.reads if is_code(path) and path not in emission.program.modules]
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
            "code-unread", None, message, (case.stored.in_src(unread[0]), None)
        )


def _overruled(
    stored: StoredBuild, found: dict[str, Screened]
) -> list[tuple[str, SuspectedViolation]]:
    """A build may have known more than this folder shows, as when an artifact has no record."""
    place = RESULTS if stored.entries else stored.manifest_path
    return [
        (task.id, proved(task.reason_code or "invalid", "copied", task.reason or "", place))
        for task in (stored.results.tasks if stored.results else ())
        if task.status == "invalid" and task.id in found
        if verdict_of(found[task.id].leads) != "invalid"
    ]


def outcome(
    stored: StoredBuild, screened: dict[str, Screened], findings: Sequence[Finding] = ()
) -> Audit:
    tasks = tuple(
        task_audit(name, each.leads, each.case.sha256 if each.case else None)
        for name, each in screened.items()
    )
    told = {(f.code, f.path, f.message) for task in tasks for f in task.findings}
    placed = (f.model_copy(update={"path": stored.top + (f.path or "")}) for f in stored.faults)
    others = [fault for fault in placed if (fault.code, fault.path, fault.message) not in told]
    if stored.break_in_chain and not any(code == "ledger-broken" for code, _, _ in told):
        message = f"The ledger cannot vouch for any run: {stored.break_in_chain}."
        others.append(Finding(code="ledger-broken", severity="error", message=message))
    return Audit(
        subject=stored.subject,
        subject_sha256=stored.sha256,
        tasks=tasks,
        findings=(*findings, *others),
    )
