import pytest

from rra.paper.reader import read_paper


@pytest.fixture
def read(tmp_path):
    def read(text, name="README.md"):
        (tmp_path / name).write_text(text)
        return read_paper(tmp_path / name)

    return read


def shown(table):
    return [f"{' > '.join(c.row)} | {' > '.join(c.column)} | {c.printed}" for c in table.cells]


def test_a_readme(read):
    paper = read(
        "---\ntitle: Nets\n---\n## Results\n\nWe ran it. On a\nlaptop:\n\n"
        "Net | Acc | Time\n:-:|:-:|:-:\n"
        "[Ours](a.md) ![badge](b.svg) | **81.0** ± 0.3 | <sub>2 s</sub>\n"
        "GCN | $8_{\\pm 1}$ | F1: 94.9 %\nText that follows.\n\n```sh\n  python a.py\n```\n"
    )
    (table,) = paper.tables
    assert (paper.title, table.number, table.caption) == ("Nets", "u1", "Results: On a laptop:")
    assert shown(table) == [
        "Ours | Acc | 81.0 ± 0.3",
        "Ours | Time | 2",
        "GCN | Acc | 8 ± 1",
        "GCN | Time > F1 | 94.9",
    ]
    assert [c.bold for c in table.cells] == [True, False, False, False]
    assert [(p.place.line, p.text, p.listing) for _, p in paper.passages()] == [
        (6, "We ran it. On a\nlaptop:", False),
        (13, "Text that follows.", False),
        (16, "  python a.py", True),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "Text above\n| Net | Acc |\n|--|\n| Ours | 81.5"),
        ("a.md", "| Net | Acc |\n|—|—|\n| Ours | 81.5 |"),
        ("a.md", "> | Net | Acc |\n> |-|-|\n> | Ours | 81.5 |"),
        ("a.md", "| | |\n|-|-|\n| **Net** | **Acc** |\n| Ours | 81.5 |"),
        ("a.md", "<table><tr><th>Net<th>Acc\n\n<tr><td>Ours<td>\n\n**81.5**\n\n</table>"),
        ("a.md", "Net    Acc\n-----  -----\nOurs   81.5\n"),
        ("a.rst", "====  ====\nNet   Acc\n====  ====\nOurs  81.5\n====  ====\n"),
        (
            "README",
            "+------+------+\n| Net  | Acc  |\n+======+======+\n| Ours | 81.5 |\n+------+------+",
        ),
    ],
)
def test_one_table_in_many_spellings(read, name, text):
    assert [shown(table) for table in read(text, name).tables] == [["Ours | Acc | 81.5"]]


def test_html_spans(read):
    (table,) = read(
        """<div><table><caption>Table 2: Scores</caption>
<tr><th rowspan=2 colspan=2>Net</th><th colspan="2">Cora</th></tr><tr><th>P</th><th>R</th></tr>
<tr><td rowspan=2>Ours</td><td>small</td><td>1.5</td><td>2.5 &plusmn; 0.1</td></tr>
<tr><td>large</td><td>3.5</td><td>4&times;10<sup>-2</sup></td></tr></table></div>"""
    ).tables
    assert (table.number, table.caption) == ("2", "Scores")
    assert shown(table)[1::2] == [
        "Ours > small | Cora > R | 2.5 ± 0.1",
        "Ours > large | Cora > R | 4e-2",
    ]


def test_captions_and_what_is_not_a_table(read):
    body = "Net | Acc\n-|-\nOurs | 1.5\n"
    paper = read(
        f"{body}\nTable: First {{#tbl:a}}\n\n**Table 4.** Second\n\n{body}\n"
        f"```\n{body}```\n\n<!--\n\n{body}\n-->\n"
    )
    assert [(t.number, t.caption) for t in paper.tables] == [("1", "First"), ("4", "Second")]


def test_restructured_text_keeps_its_lines(read):
    paper = read("Usage\n=====\n\nRun it::\n\n  python a.py\n\nSee `it <a.html>`_.\n", "README.rst")
    assert [(s.title, p.place.line, p.text, p.listing) for s, p in paper.passages()] == [
        ("Usage", 4, "Run it:", False),
        ("Usage", 6, "python a.py", True),
        ("Usage", 8, "See it.", False),
    ]
