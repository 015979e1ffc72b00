"""Rank a paper's references by how its text and tables cite them."""

import re
from collections import Counter
from dataclasses import dataclass, field

from rra.base.units import counted, listed
from rra.records.paper import Paper, PaperSection, Reference
from rra.references.baselines import TableMention, rows
from rra.references.citations import Citations, Mark, flat
from rra.references.entries import letters, title_of

_WEIGHTS = {"method": 3.0, "experiments": 3.0, "introduction": 1.5, "rest": 1.0, "related": 0.5}
_PARTS = {
    "related": r"related|prior work|previous work|literature|other approaches",
    "rest": r"conclu|discussion|future|limitation|acknowledg|ethic|impact|proof",
    "experiments": r"experiment|result|evaluat|empirical|baseline|ablation|comparison",
    "introduction": r"^$|abstract|introduction|background|preliminar|motivation",
}
_WORDED = {
    "method": "the method",
    "experiments": "the experiments",
    "introduction": "the introduction",
    "related": "related work",
    "rest": "other sections",
}
_BUILDS_ON = re.compile(
    r"(?i)\b(?:baselines?|compar\w+ (?:\w+ ){0,3}(?:with|to|against)|outperform\w*|based on"
    r"|buil[dt]\w* (?:up)?on|extend\w*|follow(?:s|ing)?|adopt\w*|reproduc\w+|replicat\w+"
    r"|re-?implement\w*|original)\b[^.]*$"
)
_DATA = r"data ?sets?|data ?bases?|corpus|corpora|benchmarks?|treebank"
_TOOL = r"librar(?:y|ies)|tool(?:kits?|box|s)|packages?|software"
_KNOWN_TOOLS = (
    r"pytorch|tensorflow|theano|keras|jax|caffe|mxnet|scikit-\w+|numpy|scipy|matplotlib|pandas"
    r"|hugging ?face|openai gym|mujoco|python|matlab|cuda"
)
_OPTIMISERS = r"adamw?|adagrad|adadelta|rmsprop|sgd|l-bfgs(?:-b)?|optimi[sz]ers?"
# For each kind of utility: its sign in a title, just before a citation, and just after one.
_UTILITIES = {
    "a dataset": (rf"\b(?:{_DATA})\b", rf"(?<!this )(?<!same )\b(?:{_DATA})", _DATA),
    "a tool": (
        rf"\b(?:{_TOOL}|{_KNOWN_TOOLS})\b|language and environment",
        rf"\b(?:{_TOOL}|{_KNOWN_TOOLS}|implemented (?:in|with|using) \S+)",
        _TOOL,
    ),
    "an optimiser": (
        r"^adam\b|decoupled weight decay",
        rf"\b(?:{_OPTIMISERS})(?: algorithm)?",
        r"optimi[sz]er",
    ),
}


@dataclass(frozen=True)
class Ranked:
    reference: Reference
    why: str


@dataclass
class _Evidence:
    reference: Reference
    score: float = 0
    parts: Counter[str] = field(default_factory=Counter)
    utilities: Counter[str] = field(default_factory=Counter)
    rows: list[TableMention] = field(default_factory=list)
    is_subject: bool = False  # the paper's title holds its title, as a replication's does

    def utility(self) -> str | None:
        """What it is, if it is a thing that the paper uses and not a method like its own."""
        title = title_of(self.reference) or ""
        signs = [kind for kind, (sign, _, _) in _UTILITIES.items() if re.search(sign, title, re.I)]
        signs += [kind for kind, count in self.utilities.items() if 3 * count >= self.parts.total()]
        if self.is_subject or any(row.is_baseline for row in self.rows):
            return None
        if self.rows:  # an optimiser that is compared is a baseline
            signs = [kind for kind in signs if kind != "an optimiser"]
            if all(row.is_data for row in self.rows):
                signs.append("a dataset")
        return signs[0] if signs else None

    def order(self) -> tuple[int, float]:
        if self.is_subject:
            return 0, 0
        if self.utility():
            return 4, -self.score
        tables = {row.table.number for row in self.rows if row.is_main}
        tier = 1 if tables else 2 if self.rows or self.parts else 3
        return tier, -self.score - 3 * len(tables) - (6 if self.rows else 0)

    def why(self) -> str:
        said = ["The paper's title names it"] if self.is_subject else []
        if utility := self.utility():
            said.append(f"It seems to be {utility}")
        elif self.rows:
            numbers = list(dict.fromkeys(row.table.number for row in self.rows))
            tables = f"Table{'s' if len(numbers) > 1 else ''} {listed(numbers, 4)}"
            said.append(f"Compared in {tables}, as “{self.rows[0].label}”")
        if self.parts:
            counts = (f"{counted(n, 'time')} in {_WORDED[p]}" for p, n in self.parts.most_common())
            said.append(f"Cited {', '.join(counts)}")
        return ". ".join(said or ["No citation of it was found in the text"]) + "."


def rank(paper: Paper) -> list[Ranked]:
    """Every reference, the most relevant first."""
    citations = Citations(paper)
    found = {each.key: _Evidence(each) for each in paper.references}
    for section, passage in paper.passages():
        text, part = "" if passage.listing else flat(passage.text), _part(section)
        for mark in citations.marks(text):
            builds_on = _BUILDS_ON.search(text[max(mark.start - 100, 0) : mark.start])
            weight = _WEIGHTS[part] * (2 if builds_on else 1) / (2 if section.appendix else 1)
            for key in mark.keys:
                found[key].score += weight / len(mark.keys)
                found[key].parts[part] += 1
                found[key].utilities.update(_utilities_at(text, mark, section))
    for row in rows(paper, citations):
        found[row.key].rows.append(row)
    own = letters(paper.title or "")
    for each in found.values():
        title = letters(title_of(each.reference) or "")
        each.is_subject = title in own and len(title) > max(0.7 * len(own), 20) and title != own
    ordered = sorted(found.values(), key=_Evidence.order)
    return [Ranked(each.reference, each.why()) for each in ordered]


def _part(section: PaperSection) -> str:
    titles = (*section.parents, section.title)
    for part, pattern in _PARTS.items():
        if any(re.search(pattern, title, re.IGNORECASE) for title in titles):
            return part
    return "method"


def _utilities_at(text: str, mark: Mark, section: PaperSection) -> set[str]:
    before, after = text[max(mark.start - 60, 0) : mark.start], text[mark.end : mark.end + 30]
    kinds = {
        kind
        for kind, (_, first, then) in _UTILITIES.items()
        if re.search(rf"(?:{first})(?: \([^()]*\)| of| from)?,? ?[(\[]?$", before, re.I)
        or re.match(rf"[)\]]? (?:{then})\b", after, re.I)
    }
    is_about_data = re.fullmatch(r"(?i)(?:the )?data(?: ?sets?)?\.?", section.title)
    return kinds | ({"a dataset"} if is_about_data else set())
