"""The `extract` command."""

import sys

import click

from rra.cli.options import JSON, PATH


@click.command()
@click.argument("directory", metavar="DIR", type=PATH)
@click.option("--plan", metavar="FILE", type=PATH, help="Try this plan, not DIR/record/plan.toml.")
@click.option(
    "--task", "tasks", metavar="ID", multiple=True, help="Try this task, glob or [[table]] alone."
)
@click.option("--extract", "given", metavar="TOML", help="Try this, as in \"key = 'test.acc'\".")
@click.option("--run", metavar="ID", help="Only this run, or one of this experiment.")
@JSON
def extract(
    directory: str,
    plan: str | None,
    tasks: tuple[str, ...],
    given: str | None,
    run: str | None,
    as_json: bool,
) -> int:
    """List what DIR's recorded runs offer, and try the plan's extracts on them.

    It makes no run, changes nothing and gives no verdict. Values are masked until a frozen plan has
    given its results.
    """
    from rra.base.files import to_json
    from rra.pipeline.trying.main import extract_from
    from rra.pipeline.trying.text import as_text

    found = extract_from(directory, plan=plan, tasks=tasks, run=run, extract=given)
    sys.stdout.write(to_json(found) if as_json else f"{as_text(found)}\n")
    is_asked = plan or tasks or given
    return int(bool(is_asked) and (not found.tried or any(t.value is None for t in found.tried)))
