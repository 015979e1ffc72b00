"""Where the claims come from: the paper that was given, else that in the code, else the README."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rra.base.errors import RraError
from rra.codebase.commands import Command
from rra.drafting.cells import claims_of
from rra.drafting.claim import Claim
from rra.drafting.selection import ALL, Choice, choose, own_names
from rra.drafting.shown import shown_claims
from rra.paper.discovery import linked_paper, papers_in
from rra.paper.reader import read_paper
from rra.records.paper import Paper
from rra.records.results import Finding


@dataclass
class Claimed:
    paper: Paper
    claims: list[Claim]
    left_out: list[str] = field(default_factory=list)


def papers_of(raw: Path, files: Iterable[str], findings: list[Finding]) -> Iterator[Paper]:
    """The best paper in the code, then the README."""
    names = papers_in(raw, files)
    findings += linked_paper(raw, names)
    readme = [name for name in names[-1:] if name.lower().startswith("readme")]
    for name in dict.fromkeys([*names[:1], *readme]):
        try:
            yield read_paper(name, root=raw)
        except RraError as error:
            findings.append(
                Finding(code="paper-unread", severity="note", message=error.message, path=name)
            )


def claimed_by(paper: Paper, name: str, commands: Sequence[Command], choice: Choice) -> Claimed:
    """`name` is the repository's, which may be that of the paper's method."""
    taken: set[str] = set()
    shown: list[Claim] = []
    if not paper.states_settings and not choice.tables:
        shown = [
            claim
            for claim in shown_claims((c for c in commands if "/" not in c.path), taken)
            if not choice.rows
            or any(
                row == ALL or row.casefold() in (claim.metric_name or "").casefold()
                for row in choice.rows
            )
        ]
    if shown and choice.rows and ALL not in choice.rows:
        return Claimed(paper, shown)
    names = own_names(paper, name)
    chosen = choose(paper, names, choice)
    left_out = [
        f"{'the rest of ' if each.cells else ''}table {each.table.number} ({each.left_out})"
        for each in chosen
        if each.left_out
    ]
    return Claimed(paper, [*claims_of(paper, chosen, names, taken), *shown], left_out)
