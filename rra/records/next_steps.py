"""What to do about a task that fell short, the same in the terminal, the report and the live view.

A reason is shown whole beside its step. Many reasons end in advice of their own, which is more
exact than a code can be, so only those that have none are listed here.
"""

from rra.base.units import counted
from rra.records.results import ExperimentResult, TaskResult

_AGAIN = "give the same command again"
_AS_SAID = f"Fix what the message names, then {_AGAIN}."
_UNDECIDED = "Report it as inconclusive, or remove the cause that the reason names and build again."
_SELECTOR = (
    "Compare the task's extract with the run's output. `rra extract` tries another extract "
    "without a new run."
)
_COMMAND = "Check that the plan's command does the work and writes its result, then build again."
_CODE = f"Read the end of the log, fix the cause in the code or the plan, and {_AGAIN}."

_BY_STATUS = {
    "invalid": "Do not quote this value. `rra audit` gives the evidence. Remove the cause, and "
    "build again.",
    "mismatch": "Check that the task reads the right number, with the paper's settings. If it "
    "does, report the mismatch. Test a possible cause as a variant, which is not scored.",
}
_BY_CODE = {
    "differs-from-artifact": "Run it again on a machine more like the artifact's. If it still "
    "differs, report that with --contribute.",
    "no-route": "To measure it, give the task an experiment and an extract in place of `blocked`, "
    "and build again.",
    "not-run": "To make its runs, build without --plan-only.",
    "needs-failed": f"Fix the experiment that this one needs, then {_AGAIN}.",
    "operand-missing": "Start with the tasks of its formula that have no value.",
    "operands-rounded": "Report both values: the paper seems to compute it from rounded numbers.",
    "no-environment": f"Read the end of the log for what could not be installed, then {_AGAIN}.",
    "machine-too-small": "Use a larger machine, or lower the experiment's resources in the plan.",
    "missing-file": "Add the file to the code, or to the plan as [[data]], and build again.",
    "missing-program": "Install the program, or name it under [environment] conda, and build "
    "again.",
    "not-the-code": "Make the authors' code compute the value in this run, and build again.",
    "non-finite": "Look in the run's output for where the value stopped being finite.",
    **dict.fromkeys(("run-failed", "launcher-failed"), _CODE),
    **dict.fromkeys(("no-output", "nothing-done", "missing-output"), _COMMAND),
    **dict.fromkeys(("no-match", "ambiguous-match", "not-a-number", "empty-value"), _SELECTOR),
    **dict.fromkeys(("unreadable-output", "too-large", "progress-bar", "stop-overrun"), _SELECTOR),
}


def next_step(result: TaskResult | ExperimentResult) -> str | None:
    """None where there is nothing to do. It never quotes the study, so it is safe to publish."""
    status: str = result.status
    if isinstance(result, TaskResult) and status == "reproduced":
        status = result.paper_status or status
    code = result.reason_code or ""
    if status in ("reproduced", "measured", "completed"):
        return None
    if status == "invalid" or (status == "mismatch" and not code):
        return _BY_STATUS[status]
    if isinstance(result, TaskResult) and status == "inconclusive":
        if result.more_runs:
            more = counted(result.more_runs, "run")
            return f"Add {more} with other seeds to its experiment in the plan, and build again."
        if not code:  # a later run's, against the paper
            return "The artifact's guide says why the runs do not decide it against the paper."
        return _BY_CODE.get(code, _UNDECIDED)
    return _BY_CODE.get(code, _AS_SAID)
