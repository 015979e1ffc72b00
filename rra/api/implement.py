"""`implement`: from a paper alone to a verified artifact."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from rra.base.errors import RraError
from rra.base.progress import Progress, Warnings
from rra.base.record import StrPath
from rra.codegen.implement import run_implement
from rra.execution.options import execution_options
from rra.pipeline.context import Options
from rra.pipeline.invocation import (
    ImplementOptions,
    agents_of,
    at_least,
    checked,
    local_works,
    seconds,
    text_or_file,
    texts,
)
from rra.records.draft import DraftOptions
from rra.records.implementation import Mode
from rra.records.results import Results


def implement(
    paper: StrPath,
    output: StrPath,
    *,
    requirements: StrPath | None = None,
    mode: Mode | None = None,
    max_rounds: int | None = None,
    lineage: int = 3,
    references: Sequence[StrPath] = (),
    tables: Sequence[str | int] = (),
    rows: Sequence[str] = (),
    timeout: str | float | None = None,
    budget: str | float | None = None,
    jobs: int = 1,
    sandbox: str = "auto",
    trust: bool = False,
    pass_env: Sequence[str] = (),
    base_image: str | None = None,
    data: StrPath | None = None,
    executor: str = "local",
    slurm: Sequence[str] = (),
    retry: bool = False,
    reason: str | None = None,
    model: str | Sequence[str] | None = None,
    base_url: str | None = None,
    agent: str | None = None,
    allow_network: bool = False,
    review_rounds: int = 2,
    max_cost: float | None = None,
    max_steps: int = 80,
    max_time: str | float | None = None,
    prices: StrPath | None = None,
    context: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Have agents write the paper's code, and build `output/artifact` from it; or resume that.

    The arguments are `rra implement`'s. Raises RraError for bad input. If no code came of it, the
    results have the finding `nothing-built`; `stopped` names a pause.
    """
    if mode not in (None, *get_args(Mode)):
        raise RraError(f"--mode must be one of {', '.join(get_args(Mode))}.")
    if max_rounds is not None:
        at_least("--max-rounds", max_rounds, 1)
    invocation = checked(
        code="",
        ref=None,
        paper=os.fspath(paper),
        plan=None,
        commission=ImplementOptions(mode=mode, max_rounds=max_rounds),
        wish=DraftOptions(tables=texts(tables), rows=texts(rows)),
        options=Options(
            timeout=seconds(timeout, "--timeout"),
            jobs=jobs,
            retry=retry,
            reason=reason,
            requirements=text_or_file(requirements),
            allow_network=allow_network,
            lineage=lineage,
            references=local_works(references),
        ),
        budget=seconds(budget, "--budget"),
        venue=execution_options(
            sandbox, base_image, data, executor, slurm, trust, pass_env=pass_env
        ),
        agents=agents_of(
            model=model,
            base_url=base_url,
            agent=agent,
            max_cost=max_cost,
            max_steps=max_steps,
            max_time=max_time,
            prices=prices,
            context=context,
            review_rounds=review_rounds,
        ),
    )
    return run_implement(invocation, Path(output), progress or Warnings())
