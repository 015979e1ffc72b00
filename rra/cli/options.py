"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from rra.execution.executors import EXECUTORS
from rra.execution.sandboxes import SANDBOXES

Command = TypeVar("Command", bound=Callable[..., Any])


class _Completed(click.types.StringParamType):
    """Text that a shell completes as a path. It is not checked here, and may be a URL."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(incomplete, type=self._kind)]


PATH, FOLDER = _Completed("file"), _Completed("dir")

JSON = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
OUTPUT = click.option(
    "-o",
    "--output",
    type=FOLDER,
    required=True,
    metavar="DIR",
    help="A new folder, or one to resume.",
)
NETWORK = click.option(
    "--allow-network", is_flag=True, help="Let the plan, a draft or an agent use the network."
)
FAIL_ON = click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "note", "never"]),
    default="error",
    show_default=True,
    help="The mildest finding that gives exit status 1. With never, only bad input fails.",
)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def cited_works(count: int) -> Callable[[Command], Command]:
    return _together(
        click.option(
            "--lineage",
            metavar="K",
            default=count,
            show_default=True,
            help="Fetch this many cited works, from arXiv and GitHub.",
        ),
        click.option(
            "--reference",
            "references",
            type=PATH,
            metavar="PAPER|FOLDER|PAPER=FOLDER",
            multiple=True,
            help="A cited paper or repository that you have.",
        ),
    )


CELLS = _together(
    click.option(
        "--table", "tables", metavar="N", multiple=True, help="Take tasks from this table, or all."
    ),
    click.option(
        "--row",
        "rows",
        metavar="LABEL",
        multiple=True,
        help="Take the cells with this label, or all.",
    ),
)
AGENT_GOALS = _together(
    click.option(
        "--requirements",
        type=PATH,
        metavar="TEXT|FILE",
        help="What you want of the model or agent.",
    ),
    NETWORK,
    click.option(
        "--review-rounds",
        default=2,
        show_default=True,
        help="How often a review's findings go back.",
    ),
)
LIMITS = _together(
    click.option(
        "--timeout", metavar="TIME", help="The limit for each run, such as 10m. Default: 1h."
    ),
    click.option(
        "--budget",
        metavar="TIME",
        help="The most time for all runs and failed set-ups, such as 2h.",
    ),
    click.option("-j", "--jobs", type=int, default=1, show_default=True, help="Runs at once."),
    click.option("--retry", is_flag=True, help="Make failed runs again. The guide discloses it."),
)
AGENTS = _together(
    click.option(
        "--model",
        metavar="[ROLE=]PROVIDER:NAME",
        multiple=True,
        help="A model for what rules leave open: anthropic:NAME or openai:NAME.",
    ),
    click.option("--base-url", metavar="URL", help="A compatible or local server for --model."),
    click.option(
        "--agent",
        metavar="CMD",
        help="Your coding agent in place of a model: claude, codex, gemini or a command. "
        "With external, the build pauses for rra next.",
    ),
    click.option("--max-cost", type=float, metavar="USD", help="Stop before models cost DIR more."),
    click.option(
        "--max-steps", default=80, show_default=True, help="Stop when one role takes more."
    ),
    click.option("--max-time", metavar="TIME", help="Stop when all roles together take longer."),
    click.option(
        "--prices", type=PATH, metavar="FILE", help="Your own prices for models, as TOML."
    ),
    click.option(
        "--context", type=int, metavar="TOKENS", help="The size of a local model's window."
    ),
)
# Where runs happen: the arguments of `rra.execution.options.execution_options`.
EXECUTION = _together(
    click.option(
        "--sandbox",
        type=click.Choice(["auto", *SANDBOXES]),
        default="auto",
        show_default=True,
        help="auto takes the first that works, and stops if none does.",
    ),
    click.option(
        "--trust",
        is_flag=True,
        help="The code and its plan are your own: they may run where there is no sandbox, and "
        "open the network.",
    ),
    click.option(
        "--pass-env",
        metavar="NAME",
        multiple=True,
        help="Give this variable to the experiments that list it under secrets.",
    ),
    click.option("--base-image", metavar="IMAGE", help="What Docker builds the environment on."),
    click.option(
        "--data",
        type=FOLDER,
        metavar="DIR",
        help="The DATA_ROOT, for [[data]] files that you have.",
    ),
    click.option(
        "--executor",
        type=click.Choice(list(EXECUTORS)),
        default="local",
        show_default=True,
        help="Make the runs on this machine, or as jobs of a cluster.",
    ),
    click.option(
        "--slurm",
        metavar="KEY=VALUE",
        multiple=True,
        help="An option for sbatch, such as partition=gpu.",
    ),
)
