"""The short forms of a [[table]], and one whose values are typed."""

import pytest

from rra.base.errors import RraError
from rra.records.paper import Cell, Paper, Place, Table
from rra.records.planfile import parse_plan

COLUMNS = [("Ours", "Time [s]"), ("Ours", "Error"), ("Theirs", "Error")]
CELLS = [
    Cell(row=(k, f"Size = {size}"), column=column, text=text, value=float(text), printed=text)
    for n, (k, size) in enumerate([("1", 32), ("1", 64), ("2", 32), ("2", 64)])
    for column, text in zip(COLUMNS, (f"0.{n}1", f"0.{n}2", f"0.{n}3"), strict=True)
]
TABLE = Table(number="2", caption="", cells=tuple(CELLS), place=Place(file="p.tex"))
PAPER = Paper(name="p.tex", kind="latex", tables=(TABLE,))


def plan(keys, where="k = '{row}'", paper=PAPER):
    head = "[[experiment]]\nid = 'main'\ncommand = 'python run.py'\n[[table]]\nid = 't'\n"
    extract = f"extract = {{ file = 'r.csv', column = '{{column}}', where = {{ {where} }} }}\n"
    return parse_plan(head + extract + keys, "rra.toml", paper)


def test_lists_of_levels_give_every_row_and_outer_levels_can_be_left_out():
    keys = "rows = { k = [1, 2], n = [32, 64] }\ncolumns = { 'Time [s]' = 'time' }"
    tasks = plan(keys, "k = '{k}', n = '{n}'").tasks
    assert [task.reported for task in tasks.values()] == ["0.01", "0.11", "0.21", "0.31"]
    extract = tasks["t-2-32-time"].extract
    assert (extract.column, extract.where) == ("time", {"k": "2", "n": "32"})


def test_a_short_label_that_fits_two_is_refused_with_all_other_wrong_labels():
    with pytest.raises(RraError) as refused:
        plan("rows = ['3 / 32', '1 / 32', '4 / 32']\ncolumns = ['Error']")
    assert "has no row '3 / 32', '4 / 32'" in refused.value.message
    assert "more than one column 'Error'" in refused.value.message


@pytest.mark.parametrize("paper", [PAPER, None])
def test_typed_values_need_no_table_in_the_paper(paper):
    keys = "number = 7\nrows = ['a', 'b']\ncolumns = ['x', 'y']\n"
    typed = plan(keys + "values = [[0.50, '1.5 ± 0.2'], ['', 3]]", paper=paper)
    reported = {task.id: task.reported for task in typed.task}
    assert reported == {"t-a-x": "0.50", "t-a-y": "1.5 ± 0.2", "t-b-y": "3"}
    assert typed.tables[0].typed
    with pytest.raises(RraError, match="values needs 2 lists"):
        plan(keys + "values = [[1, 2], [3]]", paper=paper)
