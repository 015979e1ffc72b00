"""The `rra` command. What a command needs is imported when it runs, so that `--help` is quick."""

import atexit
import errno
import gc
import signal
import sys
from typing import NoReturn

import click

from rra.base.errors import RraError
from rra.cli import agent_commands
from rra.cli.audit import audit
from rra.cli.bench import bench
from rra.cli.build import build
from rra.cli.cache import cache
from rra.cli.check import check
from rra.cli.editor_support import completion, schema
from rra.cli.export import export
from rra.cli.extract import extract
from rra.cli.implement import implement
from rra.cli.new import new
from rra.cli.options import FAIL_ON, JSON, PATH
from rra.cli.report import report
from rra.cli.run import run
from rra.cli.score import score
from rra.cli.tables import tables
from rra.cli.watch import watch

# Errors that come from the disk or from a path that was given. Any other is a bug of ours.
_OF_THE_MACHINE = (
    *(errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EPERM, errno.EROFS),
    *(errno.ENOTDIR, errno.ENAMETOOLONG, errno.EEXIST, errno.ELOOP),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="rra")
def cli() -> None:
    """Turn research code into a refined reproducible artifact.

    If you are a coding agent, start with `rra skill`: it prints all that you need.

    Exit status: 0, all is well; 1, finished, but something did not run or did not match;
    2, bad input.
    """


@cli.command()
@click.argument("artifact", type=PATH)
@FAIL_ON
@JSON
def validate(artifact: str, fail_on: str, as_json: bool) -> int:
    """Check ARTIFACT against the schema, and its manifest against its files. Runs none of it."""
    from rra.api.validate import validate
    from rra.cli import terminal

    validation = validate(artifact)
    if as_json:
        terminal.print_json(validation)
    else:
        terminal.print_validation(validation, artifact)
    return terminal.exit_status(validation.findings, fail_on)


@cli.command()
@click.option("--offline", is_flag=True, help="Do not try the package indexes.")
@JSON
def doctor(offline: bool, as_json: bool) -> int:
    """Say what this machine can do, and how to add what is missing."""
    from rra.cli import terminal
    from rra.cli.diagnosis import doctor

    diagnosis = doctor(offline=offline)
    if as_json:
        terminal.print_json(diagnosis)
    else:
        terminal.print_diagnosis(diagnosis)
    return int(any(each.required and not each.works for each in diagnosis.abilities))


for command in (build, implement, run, audit, bench, check, score, tables, extract):
    cli.add_command(command)
for command in (report, watch, export, new, cache, completion, schema):
    cli.add_command(command)
for command in (
    agent_commands.next_,
    agent_commands.tool,
    agent_commands.submit,
    agent_commands.mcp,
    agent_commands.skill,
):
    cli.add_command(command)


def _refuse(message: str, hint: str | None, status: int = 2) -> NoReturn:
    from rra.base.keys import mask_keys

    message, hint = mask_keys(message), hint and mask_keys(hint)
    if "--json" in sys.argv[1:]:
        import json

        click.echo(json.dumps({"error": message, "hint": hint}))
    click.echo(f"Error: {message}" + (f"\n{hint}" if hint else ""), err=True)
    sys.exit(status)


def main() -> NoReturn:
    gc.set_threshold(100_000, 100, 100)  # else a third of a large check goes to collecting trees
    atexit.register(gc.freeze)  # and as much again as the process ends
    for number in (signal.SIGTERM, signal.SIGHUP):  # end the runs too, as Ctrl-C does
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", lambda **_: None)(errors="replace")
    resume = "Finished runs are kept; the same command resumes."
    try:
        sys.exit(cli.main(prog_name="rra", standalone_mode=False))
    except RraError as error:
        _refuse(error.message, error.hint)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        _refuse(
            error.format_message(), f"See '{error.ctx.command_path if error.ctx else 'rra'} -h'."
        )
    except click.Abort:
        _refuse("Interrupted.", resume, status=130)
    except OSError as error:
        if error.errno not in _OF_THE_MACHINE:
            raise
        _refuse(f"{error.filename or 'A file'}: {error.strerror}.", resume)
