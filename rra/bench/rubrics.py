"""PaperBench's rubric trees: reading one, keeping one kind of leaf, and its weighted score."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, get_args

from rra.base.errors import RraError
from rra.base.inputs import parse_json, read_input
from rra.base.limits import limit
from rra.records.grades import Category, CitedLine, LeafGrade, Outcome
from rra.records.planchecks import suggestion

CODE_DEVELOPMENT: Category = "Code Development"

_SEE = "docs/reference/bench.md describes a rubric."
# What lies around the tree in PaperBench's grade.json, outermost first.
_WRAPPERS = ("paperbench_result", "judge_output", "graded_task_tree")
_DEEPEST = 200  # whatever the limit says, since trees are walked and written by recursion


@dataclass(frozen=True)
class Node:
    id: str
    requirements: str
    weight: float
    category: str | None = None
    children: tuple["Node", ...] = ()
    score: float | None = None  # as the file states it, if it does and holds it valid
    explanation: str = ""


@dataclass(frozen=True)
class Leaf:
    node: Node
    above: tuple[Node, ...]  # from the root down
    share: float

    def graded(
        self, outcome: Outcome, reason: str, evidence: tuple[CitedLine, ...] = ()
    ) -> LeafGrade:
        stated = self.node.score if outcome == "partial" else None
        return LeafGrade(
            id=self.node.id,
            requirements=self.node.requirements,
            category=self.node.category,
            share=self.share,
            outcome=outcome,
            reason=reason,
            score=stated or float(outcome == "passed"),
            evidence=evidence,
        )


def is_rubric(document: object) -> bool:
    return isinstance(document, dict) and not {"sub_tasks", *_WRAPPERS}.isdisjoint(document)


def read_rubric(path: Path) -> Node:
    document = parse_json(read_input(path), path)
    for key in _WRAPPERS:
        if isinstance(document, dict) and key in document:
            document = document[key]
    return _Reader(path).node(document, "the root", ())


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._deepest = path, min(limit("RRA_MAX_NESTING"), _DEEPEST)
        self._seen: set[str] = set()

    def _fault(self, said: str) -> RraError:
        return RraError(f"{self._path}: {said}", hint=_SEE)

    def node(self, given: object, place: str, above: tuple[str, ...]) -> Node:
        if not isinstance(given, dict):
            raise self._fault(f"{place} is not a node, which is an object with its own id.")
        name = self._id(given.get("id"), place, above)
        place, category = f"the node {name[:80]!r}", given.get("task_category") or None
        if not isinstance(text := given.get("requirements"), str):
            raise self._fault(f"{place} has no text as its requirements.")
        known = (*get_args(Category), "Subtree")
        if category and category not in known:
            advice = suggestion(str(category)[:80], known)
            raise self._fault(f"{place} has an unknown task_category; {advice}")
        # A misspelt key must not turn a parent into a leaf.
        below = given.get("sub_tasks", []) if category else given.get("sub_tasks")
        if not isinstance(below, list):
            raise self._fault(f"{place} needs a list as its sub_tasks, which for a leaf is empty.")
        weight = self._number(given.get("weight"), f"{place} needs a weight of 0 or more", math.inf)
        children = tuple(
            self.node(each, f"sub-task {number} of {place}", (*above, name))
            for number, each in enumerate(below, 1)
        )
        score, said = self._score(given, place), str(given.get("explanation") or "")
        return Node(name, text, weight, None if children else category, children, score, said)

    def _id(self, given: object, place: str, above: tuple[str, ...]) -> str:
        if type(given) not in (str, int) or not (name := str(given)):
            raise self._fault(f"{place} has no id.")
        if name in self._seen:
            how = "lies below itself" if name in above else "is used twice"
            raise self._fault(f"the id {name[:80]!r} {how}.")
        if len(above) >= self._deepest:
            raise RraError(
                f"{self._path} is nested more than {self._deepest} deep.",
                hint=f"RRA_MAX_NESTING raises this limit, up to {_DEEPEST}.",
            )
        self._seen.add(name)
        if len(self._seen) > (most := limit("RRA_MAX_TASKS")):
            raise RraError(
                f"{self._path} has more than {most:,} nodes.",
                hint="Set RRA_MAX_TASKS to raise this limit.",
            )
        return name

    def _number(self, given: Any, wanted: str, most: float) -> float:
        if type(given) not in (int, float) or not 0 <= given <= most or given == math.inf:
            raise self._fault(f"{wanted}, and has {'none' if given is None else f'{given!r:.40}'}.")
        number: float = given
        return number

    def _score(self, given: dict[str, Any], place: str) -> float | None:
        is_valid = given.get("valid_score", True)
        if not isinstance(is_valid, bool | None):
            raise self._fault(f"{place} needs true or false as its valid_score.")
        if not is_valid or given.get("score") is None:
            return None
        most = 1 + 1e-9 if given.get("sub_tasks") else 1  # a stated mean has rounding errors
        return self._number(given["score"], f"{place} needs a score from 0 to 1", most)


def counting(tree: Node, name: object, *, code_dev: bool) -> Node:
    """The part of the tree that is scored. Raises RraError if nothing in it could earn a point."""
    kept = _only(tree, CODE_DEVELOPMENT) if code_dev else tree
    if not kept:
        raise RraError(f"{name} has no {CODE_DEVELOPMENT} leaf.", hint="Leave out --code-dev.")
    if not any(leaf.share for leaf in leaves(kept)):
        raise RraError(f"{name}: with these weights, no leaf can add to the score.", hint=_SEE)
    return kept


def _only(node: Node, category: str) -> Node | None:
    """A parent stays, with its whole weight, as long as one leaf below it does."""
    children = tuple(filter(None, (_only(each, category) for each in node.children)))
    return replace(node, children=children) if children or node.category == category else None


def _parts(node: Node) -> list[tuple[Node, Fraction]]:
    """Children whose weights are all 0 give their parent nothing."""
    total = sum(Fraction(each.weight) for each in node.children) or Fraction(1)
    return [(each, Fraction(each.weight) / total) for each in node.children]


def leaves(node: Node, above: tuple[Node, ...] = (), share: float = 1) -> Iterator[Leaf]:
    if not node.children:
        yield Leaf(node, above, share)
    for child, part in _parts(node):
        yield from leaves(child, (*above, node), share * float(part))


def score(node: Node, grades: Mapping[str, LeafGrade]) -> float:
    if not node.children:
        return grades[node.id].score
    return float(sum(part * Fraction(score(child, grades)) for child, part in _parts(node)))


def score_if_judged(node: Node, grades: Mapping[str, LeafGrade]) -> float | None:
    """A rubric of which nothing was judged has no score, which is not a score of 0."""
    is_judged = any(each.outcome not in ("unjudged", "unrun") for each in grades.values())
    return score(node, grades) if is_judged else None


def stated_grades(tree: Node) -> dict[str, LeafGrade]:
    """Those that a graded tree holds."""
    grades, outcomes = {}, dict[float | None, Outcome]({None: "unjudged", 0: "failed", 1: "passed"})
    for leaf in leaves(tree):
        node, outcome = leaf.node, outcomes.get(leaf.node.score, "partial")
        grades[node.id] = leaf.graded(outcome, node.explanation)
    return grades


def as_graded(node: Node, grades: Mapping[str, LeafGrade]) -> dict[str, Any]:
    """In PaperBench's form, for its viewer and for `rra bench` to read again."""
    own = None if node.children else grades[node.id]
    return {
        "id": node.id,
        "requirements": node.requirements,
        "weight": node.weight,
        "task_category": node.category,
        "score": score(node, grades),
        "valid_score": not own or own.outcome != "unjudged",
        "explanation": own.reason if own else "The weighted mean of its sub-tasks.",
        "judge_metadata": {"evidence": own.evidence} if own else None,
        "sub_tasks": [as_graded(each, grades) for each in node.children],
    }
