"""`rra extract`, from a build's folder."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from rra.base.errors import RraError
from rra.base.layout import MARKER, Layout
from rra.base.record import StrPath
from rra.base.saved import read_saved
from rra.execution.ledger import Ledger
from rra.pipeline.trying.recorded import Recorded, chosen_tasks
from rra.records.extraction import Extraction
from rra.records.plan import Extract
from rra.records.planfile import parse_plan, read_plan_text, read_toml
from rra.records.results import Results
from rra.records.turns import open_turn

_EXAMPLE = r"""Write it as in a plan: --extract "pattern = 'accuracy: (\S+)', pick = 'last'"."""


def extract_from(
    directory: StrPath,
    *,
    plan: StrPath | None = None,
    tasks: Sequence[str] = (),
    run: str | None = None,
    extract: str | None = None,
) -> Extraction:
    """With no plan, task or extract, it also lists what the runs offer. Raises RraError."""
    layout = Layout(Path(directory).expanduser().resolve())
    if not (layout.root / MARKER).is_file():
        raise RraError(
            f"{directory} is not a build's folder.", hint="Give the one that `rra build` made."
        )
    given = _parsed(extract) if extract is not None else None
    content = layout.ledger.read_bytes() if layout.ledger.is_file() else b""
    ledger = Ledger(layout.ledger, content=content[: content.rfind(b"\n") + 1])  # a build may write
    path, planned, chosen = Path(plan) if plan else layout.plan, None, []
    if plan or tasks or (not given and path.is_file()):
        planned = parse_plan(read_plan_text(path), str(path))
        chosen = chosen_tasks(planned, tasks) if tasks else list(planned.task)
    recorded = Recorded(layout, ledger.runs.values(), is_masked=not _has_results(layout, ledger))
    if run and planned and not tasks:  # another experiment's cells would show this run's value
        own = planned.experiments.get(recorded.named(run).experiment)
        chosen = list(planned.tasks_of(own)) if own else chosen
    return recorded.extraction(planned, chosen, run, given, lists=not (plan or tasks or given))


def _parsed(text: str) -> Extract:
    inner = text.strip().removeprefix("extract").lstrip(" =")
    try:
        keys = read_toml(f"x = {inner}" if inner[:1] == "{" else f"x = {{ {inner} }}", "--extract")
        return Extract.model_validate(keys["x"])
    except RraError as error:
        raise RraError(error.message, hint=_EXAMPLE) from None
    except ValidationError as error:
        faults = (": ".join([*map(str, each["loc"][:1]), each["msg"]]) for each in error.errors())
        raise RraError(f"--extract: {'; '.join(faults)}.", hint=_EXAMPLE) from None


def _has_results(layout: Layout, ledger: Ledger) -> bool:
    """Whether a frozen plan's values are out, and no agent is at work that may not see them."""
    scored = [run.id for run in ledger.runs.values() if run.kind == "scored"]
    if not scored or open_turn(layout.transcripts):
        return False
    results = read_saved(layout.results, Results)
    given = {run for each in results.experiments for run in each.runs} if results else set()
    return scored[-1] in given if layout.invocation.exists() else bool(given)
