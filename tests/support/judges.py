"""A scripted judge, and small rubrics for it."""

import re
from collections import defaultdict

from tests.support.model_server import ModelServer, call

CODE, EXECUTION, RESULT = "Code Development", "Code Execution", "Result Analysis"


def leaf(name, category=CODE, weight=1, **more):
    node = {"id": name, "requirements": f"It has {name}.", "weight": weight, "sub_tasks": []}
    return node | {"task_category": category} | more


def parent(name, *children, weight=1, **more):
    return leaf(name, None, weight, **more) | {"sub_tasks": list(children)}


def cite(path, line, text):
    return {"path": path, "line": line, "text": text}


def asked(brief):
    """The numbers of its requirements or items."""
    items = re.split("## The (?:requirements|items)", brief)[-1]
    return [int(number) for number in re.findall(r"(?m)^(\d+)\. ", items)]


def rules(verdict, *evidence, numbers=(1,)):
    ruling = {"verdict": verdict, "reason": "I read it.", "evidence": evidence}
    return call("submit", rulings=[{"number": number, **ruling} for number in numbers])


def marks(points, *evidence):
    mark = {"reason": "I read it.", "evidence": evidence}
    given = [{"number": number, "points": each, **mark} for number, each in enumerate(points, 1)]
    return call("submit", marks=given)


def key_points(quote, count=5):
    return call("submit", points=[{"point": f"Point {n}.", "quote": quote} for n in range(count)])


class Judging(ModelServer):
    """Takes the steps for each subject in order. Then it fails each leaf, or else gives up."""

    def __init__(self, steps=None):
        self.steps = {subject: list(each) for subject, each in (steps or {}).items()}
        self.replies, self.briefs, self.offered = defaultdict(list), defaultdict(list), {}
        super().__init__(self._next)

    def _next(self, request):
        subject = re.search("# Your role: Judge of (.*)", request.brief)[1]
        self.offered[subject] = request.tools
        if len(request.messages) == 1:
            self.briefs[subject].append(request.brief)
        self.replies[subject] += request.replies[-1:]
        if self.steps.get(subject):
            return self.steps[subject].pop(0)
        if subject in (CODE, EXECUTION, RESULT):
            return rules("fail", numbers=asked(request.brief))
        return call("give_up", reason="I cannot.")
