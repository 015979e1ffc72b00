"""The numbers in a paper's prose against its tables."""

import pytest

import rra
from rra.checks.alignment.restated import disagreements
from rra.paper.reader import read_paper
from tests.support.studies import write

TABLES = r"""
\begin{table}\caption{Test accuracy (\%). The best is bold.}\label{main}
\begin{tabular}{lcc}
Method & Loch & Moor \\
Ridge~\cite{r} & 61.2 & 55.0 \\
Heron (ours) & 70.46 $\pm$ 0.3 & 66.8 \\
Heron + warm start & 72.3 & 67.9 \\
\end{tabular}\end{table}
\begin{table}\caption{Effect of the depth on Heron's loss.}\label{depth}
\begin{tabular}{lc}
Depth & Loss \\
2 & 0.412 \\
16 & 0.350 \\
\end{tabular}\end{table}
"""


def paper(abstract="", body=""):
    return (
        "\\documentclass{article}\\title{Heron: Shallow Models}\\begin{document}\\maketitle\n"
        f"\\begin{{abstract}}\nTides are hard. {abstract}\n\\end{{abstract}}\n"
        f"\\section{{Experiments}}\n{body}\n{TABLES}\\end{{document}}\n"
    )


def said(tmp_path, **parts):
    write(tmp_path, {"main.tex": paper(**parts)})
    found = disagreements(read_paper(tmp_path / "main.tex"), lambda _: None)
    return [each.message for each in found]


@pytest.mark.parametrize(
    ("part", "sentence", "right"),
    [
        ("abstract", r"Heron reaches a test accuracy of {}\% on Loch.", "70.5"),
        ("abstract", r"On Loch, our method achieves {} $\pm$ 0.3.", "70.4"),
        ("abstract", r"Heron obtains 70.5\% on Loch and {}\% on Moor.", "66.8"),
        ("abstract", r"Heron gets {}\% on Moor, outperforming every rival by 11.8 points.", "66.8"),
        ("abstract", r"Heron scores 66.8\% on Moor, compared to {}\% for Ridge.", "55.0"),
        ("abstract", "Heron has an accuracy of {} on Loch.", "0.705"),
        ("body", r"Ridge reaches {}\% on Loch.", "61"),
        ("body", r"It is slow. As Table~\ref{{depth}} shows, depth 16 gives a loss of {}.", "0.35"),
    ],
)
def test_a_stale_number_is_named_with_its_cell(tmp_path, part, sentence, right):
    assert said(tmp_path, **{part: sentence.format(right)}) == []
    [message] = said(tmp_path, **{part: sentence.format("48.7")})
    assert message.startswith("The text gives 48.7, but Table ")


@pytest.mark.parametrize(
    ("part", "sentence"),
    [
        ("abstract", r"Heron improves the accuracy on Loch by 9.3\%."),
        ("abstract", r"Heron reaches up to 75.1\% on Loch."),
        ("abstract", r"Heron reaches $>$ 69.1\% on Loch."),
        ("abstract", r"Heron reaches 75\% on Loch."),
        ("abstract", r"Heron reaches 72.3\% on Loch."),
        ("abstract", r"Heron reaches a training accuracy of 99.1\% on Loch."),
        ("abstract", r"Heron reaches 48.7\% on Fjord."),
        ("abstract", r"With half of the labels, Heron reaches 48.7\% on Loch."),
        ("abstract", r"Heron reaches 48.7\% on Loch, if a tenth is noise."),
        ("abstract", r"Heron reaches 70.5\% on Loch [69.1, 71.9]."),
        ("body", r"We now halve the labels. Heron reaches 48.7\% on Loch."),
        ("body", r"\subsection{Ablations} Heron reaches 48.7\% on Loch."),
    ],
)
def test_a_sentence_that_may_speak_of_something_else_is_left_alone(tmp_path, part, sentence):
    assert said(tmp_path, **{part: sentence}) == []


def test_check_points_at_the_line(tmp_path):
    write(tmp_path, {"paper/main.tex": paper(r"Heron reaches 68.2\% on Moor."), "run.py": ""})
    checked = rra.check(tmp_path, paper=tmp_path / "paper/main.tex")
    [found] = (each for each in checked.findings if each.code == "text-disagrees")
    assert found.place == "paper/main.tex:3"
    assert "Table 1 has 66.8 (Heron (ours), Moor;" in found.message


@pytest.mark.slow
def test_a_build_says_so_too(project):
    project.standard().write({"main.tex": paper(r"Heron reaches 68.2\% on Moor.")})
    results = project.build(paper=project.code / "main.tex", plan_only=True)
    assert "text-disagrees" in {each.code for each in results.findings}
