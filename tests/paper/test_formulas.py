"""Formulas and algorithms reach a reader whole."""

import pytest

from rra.agents.paper_tools import paper_tools
from rra.agents.tools import Toolbox
from rra.checks.alignment.settings import stated_settings
from rra.paper.latex.plain import formula_text
from rra.paper.reader import read_paper


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_text(text)
        return read_paper(tmp_path / name)

    return read


def texts(paper):
    return [each.text for _, each in paper.passages()]


def test_displays_stay_latex_with_their_numbers(read):
    paper = read(
        "p.tex",
        r"""\newcommand\loss{\mathcal L}\section{Method}
We minimise \begin{equation}\loss = \frac{a}{b c}\label{l}\end{equation} where
\begin{align} x &= y \nonumber\\ &= z^2 \\ u &= v \tag{*} \end{align}
\begin{multline} a + b \\ + c \label{m}\end{multline}
or $$\sum_i \text{if $i$}$$ or \[ \alpha x \] as in \eqref{l}, \eqref{m} and $a$$b$.""",
    )
    assert texts(paper) == [
        "We minimise",
        "\\begin{equation}\n\\mathcal L= \\frac{a}{b c}\\tag{1}\n\\end{equation}",
        "where",
        "\\begin{align}\nx &= y \\\\\n&= z^2 \\tag{2}\\\\\nu &= v \\tag{*}\n\\end{align}",
        "\\begin{multline}\na + b \\\\\n+ c \\tag{3}\n\\end{multline}",
        "or",
        "\\[ \\sum_i \\text{if $i$} \\]",
        "or",
        "\\[ \\alpha x \\]",
        "as in (1), (3) and ab.",
    ]


@pytest.mark.parametrize(
    ("name", "display"),
    [
        ("p.tex", r"\[ \eta = 10^{-3}. \]"),
        ("p.tex", r"$$\eta = 10^{-3}.$$"),
        ("p.tex", r"\begin{equation}\eta = 10^{-3}.\end{equation}"),
        ("p.md", "$$\n\\eta = 1 0 ^ { - 3 } .\n$$"),
    ],
)
def test_a_displayed_value_stays_in_its_sentence(read, name, display):
    paper = read(name, f"We use a learning rate of\n{display}\nIt works.")
    (text,) = texts(paper)
    assert " ".join(text.split()) == "We use a learning rate of η = 10^{-3}. It works."


@pytest.mark.parametrize("name", ["p.tex", "p.md"])
def test_cases_are_not_taken_for_values(read, name):
    cases = "f = \\begin{cases} 1 & x = 0 \\\\\n0 & x = 1 \\end{cases}"
    assert cases in texts(read(name, f"$$\n{cases}\n$$"))[0]


def test_an_algorithm_keeps_its_lines_and_its_settings(read):
    paper = read(
        "p.tex",
        r"""\section{Method}
\begin{algorithm}[t]
\caption{Descent}\label{a}
\begin{algorithmic}
\Require batch size $B = 32$ \cite{k}
\For{$t < T$} \If{$g$} \State $x \gets \frac{x}{2}$ \Else \State stop \EndIf
\EndFor
\end{algorithmic}
\end{algorithm}
\begin{algorithm}
\While{$x$}{
  halve\; test\;
}
\end{algorithm}""",
    )
    assert texts(paper)[0] == "Algorithm 1: Descent"
    shown = Toolbox(paper_tools(paper)).call("read_paper", {}).text
    assert (
        "\\For{$t < T$}\n  \\If{$g$}\n    \\State$x \\gets\\frac{x}{2}$\n  \\Else\n"
        "    \\State stop\n  \\EndIf\n\\EndFor\n"
    ) in shown
    assert "\\While{$x$}{\n  halve\\;\n  test\\;\n}\n" in shown
    assert [(s.values, s.place.line) for s in stated_settings(paper)] == [((32,), 5)]


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        (r"\frac{a}{b}", "a/b"),
        (r"\frac{a+1}{2b}", "(a+1)/(2b)"),
        (r"\frac{1}{2} x^2", "(1/2)x^{2}"),
        (r"\frac1N \sum_i x_i", "(1/N)∑_{i}x_{i}"),
        (r"\frac{1}{\sigma^2} \leq \frac{QK}{\sqrt{d}}", "1/σ^{2} ≤ QK/√(d)"),
        (r"\sqrt[3]{x} + \binom{n}{k} + \overline{y}", "(x)^{1/3}+binom(n, k)+ȳ"),
    ],
)
def test_a_formula_in_a_line_keeps_its_meaning(formula, text):
    assert formula_text(formula)[0] == text


def test_the_formulas_and_algorithms_of_converters(read):
    display = "$$\nL = \\frac { a } { b }\n- | c | _ { 1 }\n=\n1 \\tag{1}\n$$"
    cases = r"$\begin{cases} 1 & x_i \\ 0 & x_j \end{cases}$"
    paper = read(
        "p.md",
        f"# Method\nWe minimise\n{display}\nwith {cases} and $$a_i * b_i$$.\n\n"
        '<div class="mineru-algorithm" style="white-space: pre-wrap;">\nAlgorithm 1 Descent\n\n'
        "1. while $x &lt; 1$ do\n2.     $x_t$\n</div>\n\n"
        "Algorithm 2 Ascent  \n1: for $t$ do  \n2:   $x_t$\n\n"
        "Algorithm 2 is\nslower.\n\n<!-- formula-not-decoded -->\n\n"
        "| Net | Error |\n|-|-|\n| Ours | $$\\mathbf{1.5} \\pm 0.1$$ |\n",
    )
    assert [(p.place.line, p.text, p.listing) for _, p in paper.passages()] == [
        (2, "We minimise", False),
        (3, display, True),
        (9, f"with {cases} and $$a_i * b_i$$.", False),
        (12, "Algorithm 1 Descent\n\n1. while $x < 1$ do\n2.     $x_t$", True),
        (18, "Algorithm 2 Ascent\n1: for $t$ do\n2:   $x_t$", True),
        (22, "Algorithm 2 is\nslower.", False),
        (25, "[A formula stands here, which the converter did not decode.]", False),
    ]
    assert paper.warnings[0].startswith("p.md:25: the converter left formulas out (1 in all)")
    assert paper.tables[0].cells[0].printed == "1.5 ± 0.1"
