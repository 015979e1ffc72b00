"""The `cache` command."""

from typing import TYPE_CHECKING

import click

from rra.base.errors import RraError
from rra.cli.options import JSON

if TYPE_CHECKING:
    from rra.records.cache import Cache

_USUAL_AGE = "30d"


@click.command()
@click.argument("action", type=click.Choice(["list", "prune"]), default="list")
@click.option(
    "--older-than",
    metavar="TIME",
    help=f"Prune what was not used for so long.  [default: {_USUAL_AGE}]",
)
@click.option("--all", "everything", is_flag=True, help="Prune all that is not in use.")
@JSON
def cache(action: str, older_than: str | None, everything: bool, as_json: bool) -> int:
    """List or prune the environments and downloads that builds share, in RRA_CACHE_DIR.

    A build installs a pruned environment again when it needs it, and repeats no run.
    """
    from rra.cli import terminal
    from rra.environment.cache import look_at_cache

    found = look_at_cache(prune_after=_age(action, older_than, everything))
    if as_json:
        terminal.print_json(found)
    else:
        _print(found, is_pruned=action == "prune")
    return 0


def _age(action: str, older_than: str | None, everything: bool) -> float | None:
    from rra.base.units import parse_duration

    if action == "list":
        if older_than is not None or everything:
            raise RraError("--older-than and --all are for pruning.", hint="Use rra cache prune.")
        return None
    if everything:
        if older_than is not None:
            raise RraError("--older-than and --all were both given.", hint="Give one of them.")
        return float("-inf")  # also what a clock that runs ahead has dated
    try:
        if older_than and older_than.strip()[-1:].isdigit():
            raise ValueError  # a bare number would be seconds, and days are more likely meant
        return parse_duration(_USUAL_AGE if older_than is None else older_than)
    except ValueError:
        raise RraError(
            f"--older-than {older_than} is no length of time.", hint="Write it like 7d or 12h."
        ) from None


def _print(found: "Cache", *, is_pruned: bool) -> None:
    from rra.base.units import listed, show_size
    from rra.cli.terminal import print_rows, say

    rows = [
        (
            each.summary,
            show_size(each.size),
            each.last_used[:10],
            each.state,
            listed(each.builds, 3),
        )
        for each in found.environments
        if each.state != "removed"
    ]
    if rows:
        print_rows(("Environment", "Size", "Last used", "State", "Used by"), rows)
        say("")
    if others := [each for each in found.others if each.size]:
        cells = [(each.summary, show_size(each.size), each.last_used[:10]) for each in others]
        print_rows(("Other files", "Size", "Last used"), cells)
        say("")
    if is_pruned:
        for reason in dict.fromkeys(filter(None, (each.kept_because for each in others))):
            names = "; ".join(each.summary for each in others if each.kept_because == reason)
            say(f"Kept, since {reason}: {names}.")
        say(f"Removed {show_size(found.freed) if found.freed else 'nothing'}.")
    say((f"{found.folder} holds {show_size(found.size) if found.size else 'nothing'}.", "bold"))
    if found.size and not is_pruned:
        say(f"Next:  rra cache prune, for what was not used for {_USUAL_AGE}; or add --all")
