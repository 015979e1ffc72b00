"""What the cited works state about settings that the paper leaves unsaid."""

import re
from collections.abc import Sequence

from rra.base.layout import Layout
from rra.checks.alignment.settings import stated_settings
from rra.records.lineage import Lineage
from rra.records.paper import Paper
from rra.records.results import Finding
from rra.references.shelf import Shelf
from rra.references.summary import own_settings, shortened, value_of

# Other names under which a paper states the same setting.
_ALSO = {"early stopping": "patience", "epochs": "iterations"}


def hints(
    layout: Layout, lineage: Lineage, findings: Sequence[Finding], paper: Paper
) -> list[Finding]:
    """For each `paper-silent` finding, a note from each work that states that setting."""
    silent = [each for each in findings if each.code == "paper-silent"]
    if not silent or not lineage.works:
        return []
    shelf, said = Shelf(layout), {each.name for each in stated_settings(paper) if each.is_own}
    stating = [(w, own_settings(read)) for w in lineage.works if (read := shelf.paper(w))]
    known = {each.name for _, stated in stating for each in stated} | set(_ALSO)
    notes: dict[tuple[str, str], Finding] = {}
    for finding in silent:
        for setting in sorted(_settings(finding, known) - said):
            for work, stated in stating:
                found = [each for each in stated if each.name == setting]
                found += [each for each in stated if each.name == _ALSO.get(setting)]
                if not found or (setting, work.key) in notes:
                    continue
                first = found[0]
                # The words go in the message: `quote` is for those of the paper itself.
                notes[setting, work.key] = Finding(
                    code="lineage-setting",
                    severity="note",
                    message=f"The paper does not state {setting}. “{work.title}” has {first.name}: "
                    f"{value_of(first)}. It says, at {first.place}: "
                    f"“{shortened(first.quote, 300)}”",
                    path=finding.path,
                    line=finding.line,
                    category=finding.category,
                )
    return list(notes.values())


def _settings(finding: Finding, known: set[str]) -> set[str]:
    """The names that its message has, whoever wrote it. A part of a longer one does not count."""
    names = sorted(known - {"runs"}, key=len, reverse=True)
    spelt = {name.replace("iz", "is"): name for name in names}
    pattern = rf"\b(?:{'|'.join(map(re.escape, spelt))})\b"
    return {
        spelt[each] for each in re.findall(pattern, finding.message.lower().replace("iz", "is"))
    }
