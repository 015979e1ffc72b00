"""The `check` command."""

import click

from rra.cli.options import FAIL_ON, JSON, PATH


@click.command()
@click.argument("code", type=PATH, default=".")
@click.option(
    "--paper",
    type=PATH,
    metavar="FILE",
    help="A PDF, LaTeX, Markdown or arXiv id. Default: the one in CODE.",
)
@click.option("--no-paper", is_flag=True, help="Do not look for a paper in CODE.")
@click.option("--plan", type=PATH, metavar="FILE", help="The plan. Default: CODE's rra.toml.")
@click.option("--ref", metavar="REF", help="The git commit, tag or branch.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif", "github"]),
    help="github prints the annotations of GitHub Actions.  [default: text]",
)
@click.option("--all", "show_all", is_flag=True, help="In text, show every finding of each kind.")
@FAIL_ON
@JSON
def check(
    code: str,
    paper: str | None,
    no_paper: bool,
    plan: str | None,
    ref: str | None,
    form: str | None,
    show_all: bool,
    fail_on: str,
    as_json: bool,
) -> int:
    """Find what would stop a reader from reproducing CODE. Takes seconds, and runs none of it.

    CODE is a folder (default: this one), a git URL, or a zip or tar file. To silence a finding, put
    `# rra: ignore[code] reason` on or above its line.
    """
    if paper is not None and no_paper:
        raise click.UsageError("Give --paper or --no-paper, not both.")
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json and --format {form} ask for different output.")

    from rra.api.check import check
    from rra.base.keys import mask_json
    from rra.cli import annotations, findings, terminal

    checked = check(code, paper=paper, plan=plan, find_paper=not no_paper, ref=ref)
    if as_json or form == "json":
        terminal.print_json(checked)
    elif form == "sarif":
        click.echo(mask_json(annotations.sarif(checked, findings.prefix(code))), nl=False)
    elif form == "github":
        click.echo(annotations.github(checked, findings.prefix(code)), nl=False)
    else:
        findings.print_checked(checked, findings.prefix(code), show_all=show_all)
    return terminal.exit_status(checked.findings, fail_on)
