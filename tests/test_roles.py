"""The seam: a scripted player takes a role where the rules give out, through the same gates."""

import json

from studies import plan_for

import rra

BROKEN = {"run.py": "print('value:', 1 / 0)\n", "rra.toml": plan_for("python run.py")}


def repair(find, **more):
    replacement = {"path": "run.py", "find": find, "replace": "/ 4"}
    edit = {"section": "run", "reason": "A slip.", "trigger": "ZeroDivisionError", **more}
    return json.dumps({"edits": [{**edit, "replacements": [replacement]}]})


class Scripted:
    maker = "model"

    def __init__(self, *answers):
        self.answers, self.assignments = list(answers), []

    def propose(self, assignment):
        self.assignments.append(assignment)
        return self.answers.pop(0) if self.answers else None


def test_a_player_is_not_called_for_what_rules_finish(project):
    player = Scripted()
    project.standard().build(_player=player)
    assert player.assignments == []


def test_a_players_repair_is_gated_run_recorded_and_kept(project):
    player = Scripted(repair("/ 0", reason=""), repair("absent"), repair("/ 0"))
    assert project.write(BROKEN).build(_player=player).tasks[0].value == 0.25
    heard = [" ".join(assignment.refusals) for assignment in player.assignments]
    assert "ZeroDivisionError" in heard[0] and "reason" in heard[1] and "occurs 0 times" in heard[2]
    assert [change["maker"] for change in project.manifest()["changes"]] == ["model"]
    assert rra.validate(project.artifact).findings == ()
    assert project.build().tasks[0].value == 0.25
    assert len(project.ledger("scored")) == 2


def test_answers_that_are_not_json_are_bounded_and_the_task_stays(project):
    player = Scripted(*["", "Done! The value is 0.25.", "{"] * 3)
    [task] = project.write(BROKEN).build(_player=player).tasks
    assert (task.status, task.value, len(player.assignments)) == ("blocked", None, 3)
