"""`build`: from code, and its paper or a plan, to a verified artifact."""

import os
from collections.abc import Sequence
from pathlib import Path

from rra.base.progress import Progress, Warnings
from rra.base.record import StrPath
from rra.execution.options import execution_options
from rra.pipeline.build import run_build
from rra.pipeline.context import Options
from rra.pipeline.hand_in.places import checked_copy
from rra.pipeline.invocation import (
    absolute_paths,
    agents_of,
    checked,
    local_works,
    seconds,
    text_or_file,
    texts,
)
from rra.records.draft import DraftOptions
from rra.records.results import Results


def build(
    code: StrPath,
    output: StrPath,
    *,
    paper: StrPath | None = None,
    plan: StrPath | None = None,
    worked: StrPath | None = None,
    command: str | None = None,
    tables: Sequence[str | int] = (),
    rows: Sequence[str] = (),
    draft: bool = False,
    plan_only: bool = False,
    budget: str | float | None = None,
    variants: Sequence[str] = (),
    ref: str | None = None,
    env_from: StrPath | Sequence[StrPath] = (),
    timeout: str | float | None = None,
    jobs: int = 1,
    gpus: int | None = None,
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
    requirements: StrPath | None = None,
    allow_network: bool = False,
    lineage: int = 0,
    references: Sequence[StrPath] = (),
    review_rounds: int = 2,
    max_cost: float | None = None,
    max_steps: int = 80,
    max_time: str | float | None = None,
    prices: StrPath | None = None,
    context: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Build `output/artifact` from `code`, or resume that build. The arguments are `rra build`'s.

    Raises RraError for bad input. The paper's code failing is not an error, but a result; so is
    a pause for an agent or a limit, which `stopped` then names.
    """
    if worked is not None:
        worked = checked_copy(worked, os.fspath(code), ref, output)
        plan = worked / "rra.toml" if plan is None else plan
    paths = {"paper": paper, "plan": plan, "worked": worked}
    options = Options(
        timeout=seconds(timeout, "--timeout"),
        jobs=jobs,
        gpus=gpus,
        retry=retry,
        reason=reason,
        variants=texts(variants),
        plan_only=plan_only,
        requirements=text_or_file(requirements),
        allow_network=allow_network,
        lineage=lineage,
        references=local_works(references),
        env_from=absolute_paths(env_from),
    )
    invocation = checked(
        code=os.fspath(code),
        ref=ref,
        **{name: None if path is None else os.fspath(path) for name, path in paths.items()},
        wish=DraftOptions(command=command, tables=texts(tables), rows=texts(rows), anew=draft),
        options=options,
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
    return run_build(invocation, Path(output), progress or Warnings())
