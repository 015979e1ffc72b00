"""A scripted model for whole builds, and a small study that rules cannot finish."""

import re
from collections import defaultdict

from tests.support.model_server import ModelServer, call
from tests.support.studies import write

CODE = {
    "README.md": "Run `python score.py`.\n",
    "score.py": """
        def score(model):
            return {"wide": 0.5, "deep": 0.75}[model] + 0.0625

        for model in ("deep", "wide"):
            print(score(model))
    """,
}
PAPER = """
    # Depth

    We score each model on held-out data, and add no bonus.

    Table 1: Test accuracy (%).

    | Model | Accuracy |
    |---|---|
    | Deep | 81.3 |
"""
ROUTE = """
[[experiment]]
id = "main"
command = "python score.py"

[[task]]
id = "deep-accuracy"
experiment = "main"
scale = 100
extract = { pattern = '^(\\S+)$', pick = 1 }
"""
ENTRY = {"kind": "run", "reason": "A slip.", "trigger": "An error."}


def submit(**answer):
    return call("submit", summary="Done.", **answer)


GIVE_UP = call("give_up", reason="I cannot.")
_NOTHING_TO_ADD = {"Aligner": submit(findings=[]), "Intake": submit(), "Distiller": submit()}


def role_of(brief):
    return re.search(r"# Your role: (.*)", brief)[1].replace("Reviewer of the ", "")


class Cast(ModelServer):
    """Each role takes its steps in order, over all its turns. Then it agrees, or gives up."""

    def __init__(self, **steps):
        self.steps = {role: list(each) for role, each in steps.items()}
        self.briefs, self.replies, self.offered = defaultdict(list), defaultdict(list), {}
        super().__init__(self._next)

    def _next(self, request):
        role = role_of(request.brief)
        self.offered[role] = request.tools
        if len(request.messages) == 1:
            self.briefs[role].append(request.brief)
        else:
            self.replies[role] += request.replies[-1:]
        return self.step(role)

    def step(self, role):
        if self.steps.get(role):
            return self.steps[role].pop(0)
        is_review = role in ("plan", "execution", "handoff")
        return submit(findings=[]) if is_review else _NOTHING_TO_ADD.get(role, GIVE_UP)

    def build(self, project, provider="anthropic", **options):
        return project.build(model=f"{provider}:any", base_url=self.url, **options)


def unlabelled(project):
    """The study, and the option that names its paper."""
    write(project.root, {"paper.md": PAPER})
    project.write(CODE)
    return {"paper": project.root / "paper.md"}
