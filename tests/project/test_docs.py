"""The references name everything that the code has."""

import re

from rra.base.record import Record
from rra.cli.main import cli
from rra.records import plan, shapes, written
from rra.records.planfile import parse_plan
from tests.support import ROOT

PAGES = sorted((ROOT / "docs").rglob("*.md"))


def page(name):
    return (ROOT / "docs/reference" / name).read_text()


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_plan_key_is_described():
    expanded = [plan.Plan, plan.Experiment, shapes.Point, shapes.TableShape]  # nobody writes these
    named = [*vars(plan).values(), *vars(written).values()]
    records = [
        r for r in named if isinstance(r, type) and issubclass(r, Record) and r not in expanded
    ]
    keys = {key for record in records for key in record.model_fields}
    assert {key for key in keys if not re.search(rf"`\[*{key}\b", page("plan.md"))} == set()


def test_every_option_is_described():
    options = {name for command in cli.commands.values() for p in command.params for name in p.opts}
    assert {o for o in options if o[0] == "-" and f"`{o}" not in page("commands.md")} == set()


def test_every_command_is_described():
    assert {name for name in cli.commands if f"`rra {name}" not in page("commands.md")} == set()


def test_every_command_that_is_shown_exists_with_its_options():
    shown = [
        (path.name, *found)
        for path in (ROOT / "README.md", *PAGES)
        for block in re.findall(r"(?ms)^```sh\n(.*?)^```|`(rra [^`]+)`", path.read_text())
        for found in re.findall(r"(?m)^rra ([a-z]+)((?:\\\n|[^#|\n])*)", "".join(block))
    ]
    assert len(shown) > 100
    for name, command, rest in shown:
        known = {option for each in cli.commands[command].params for option in each.opts}
        given = re.findall(r" (--?[a-z][\w-]*)", re.sub(r"'[^']*'|\"[^\"]*\"", "", rest))
        assert set(given) <= {*known, "-h", "--help"}, (name, command)


def test_the_plan_to_hand_in_is_valid():
    how_to = (ROOT / "docs/how-to/reproduce.md").read_text()
    [text] = re.findall(r"```toml\n(.*?)```", how_to, re.DOTALL)
    assert parse_plan(text, "reproduce.md").experiment[0].id == "main-cora"


def test_links_lead_somewhere():
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            linked = path.parent / target if target else path
            assert linked.exists(), f"{path.name}: {target}"
            assert not anchor or anchor in anchors(linked), f"{path.name}: {target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [p.name for p in PAGES if f"({p.relative_to(ROOT)})" not in readme] == []
