"""`completion` and `schema`: what a shell and an editor need to know about rra."""

import click

from rra.base.errors import RraError


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> int:
    """Print the script with which a shell completes commands, options and paths.

    \b
    In ~/.bashrc:                    eval "$(rra completion bash)"
    In ~/.zshrc, after compinit:     eval "$(rra completion zsh)"
    In ~/.config/fish/config.fish:   rra completion fish | source
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    kind = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    script = kind(context.find_root().command, {}, "rra", "_RRA_COMPLETE").source()
    if shell == "zsh":  # as it is, it would complete --format=gi to github, and drop the option
        script = script.replace("    for type ", "    compset -P 1 '--*='\n    for type ")
        script = script.replace("compadd -U ", "compadd ")
    click.echo(script, nl=False)
    return 0


def _names(start: str = "") -> list[str]:
    from rra.base import shipped

    files = shipped.schemas().glob("*.schema.json")
    return sorted(each.name.partition(".")[0] for each in files if each.name.startswith(start))


@click.command()
@click.argument("name", default="plan", shell_complete=lambda _, __, start: _names(start))
def schema(name: str) -> int:
    """Print the JSON Schema of the plan, or of another document such as manifest or results.

    \b
    For an editor, run:             rra schema plan > rra.schema.json
    and begin rra.toml with this:   #:schema ./rra.schema.json
    """
    from rra.base import shipped

    if name not in _names():
        raise RraError(f"There is no schema {name!r}.", hint=f"Give one of {', '.join(_names())}.")
    click.echo((shipped.schemas() / f"{name}.schema.json").read_bytes(), nl=False)
    return 0
