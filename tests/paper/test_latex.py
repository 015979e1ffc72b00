import time

import pytest

from rra.base.errors import RraError
from rra.paper.reader import read_paper

SMALL = r"\begin{tabular}{lc} Net & Acc \\ \hline Ours & %s \end{tabular}"


def document(body, preamble="", kind="article"):
    return f"\\documentclass{{{kind}}}{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"


def table(value="81.5", caption="Results", extra=""):
    return rf"\begin{{table}}\caption{{{caption}}}{extra}{SMALL % value}\end{{table}}"


@pytest.fixture
def read(tmp_path):
    def read(body, preamble="", kind="article", files=None, **options):
        for name, text in {
            "paper/main.tex": document(body, preamble, kind),
            **(files or {}),
        }.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return read_paper(tmp_path / "paper/main.tex", **options)

    return read


def shown(found):
    return [f"{' > '.join(c.row)} | {' > '.join(c.column)} | {c.text}" for c in found.cells]


def prose(paper):
    return [passage.text for _, passage in paper.passages()]


def test_a_booktabs_table(read):
    paper = read(
        r"""\section{Results}
        \begin{table*}[t]\centering\resizebox{\textwidth}{!}{%
        \begin{tabular}{@{}ll*{2}{c}@{}} \toprule
        & & \multicolumn{2}{c}{Cora} \\ \cmidrule(lr){3-4}
        Kind & Net & \makecell{Acc.\\(\%)} & \begin{tabular}{c}Loss\\$\downarrow$\end{tabular} \\
        \midrule \rowcolor{gray!10}
        & GCN~\cite{gcn} & $81.5\pm0.3$ & $5.5\cdot10^{-4}$ \\[2pt] % & 0 & 0 \\
        \multirow{-2}{*}{Deep} & \ours & \best{82.0} & -- \\ \bottomrule
        \end{tabular}}
        \caption[Short]{Accuracy of \ours.}\end{table*}""",
        r"\newcommand{\ours}{\textsc{Net}\xspace}\def\best#1{\cellcolor{red!5}\textbf{#1}}",
    )
    (found,) = paper.tables
    assert shown(found) == [
        "Deep > GCN [gcn] | Cora > Acc. (%) | 81.5 ± 0.3",
        "Deep > GCN [gcn] | Cora > Loss ↓ | 5.5·10^{-4}",
        "Deep > Net | Cora > Acc. (%) | 82.0",
        "Deep > Net | Cora > Loss ↓ | –",
    ]
    assert [(c.value, c.bold) for c in found.cells[1:3]] == [(0.00055, False), (82.0, True)]
    assert (found.number, found.caption, found.section) == ("1", "Accuracy of Net.", "Results")
    assert (str(found.place), found.stub) == ("main.tex:5", ("Kind", "Net"))


@pytest.mark.parametrize(
    ("preamble", "cell", "printed"),
    [
        (r"\newcommand\res[2][0.1]{$#2_{\pm#1}$}", r"\res{81.0}", "81.0 ± 0.1"),
        (r"\def\res#1/#2;{#1\,{\tiny$\pm$#2}}", r"\res81.0/0.3;", "81.0 ± 0.3"),
        (r"\NewDocumentCommand\res{m o}{#1\IfValueT{#2}{ (#2)}}", r"\res{8.1}[0.2]", "8.1 ± 0.2"),
        (r"\def\a{1.5}\let\b\a\def\a{2.5}", r"\b", "1.5"),
        (r"\let\old\textbf\renewcommand\textbf[1]{\old{#1}}", r"\textbf{1.5}", "1.5"),
        (r"\newif\iffinal\finaltrue", r"\iffinal 1.5\else 2.5\fi", "1.5"),
        (r"\def\v{b}", r"\ifthenelse{\equal{\v}{a}}{1.5}{2.5}", "2.5"),
        (r"\expandafter\def\csname r:a\endcsname{1.5}", r"\csname r:a\endcsname", "1.5"),
        ("", r"\phantom{0}9.5\footnote{In 2 runs.}", "9.5"),
        ("", r"$81.0$$\pm$$0.3$", "81.0 ± 0.3"),
        ("", r"\num{1.5e-3}", "1.5e-3"),
        ("", r"1{,}024", "1024"),
        ("", r"\sout{80.0} 81.0\tnote{a}", "81.0"),
        (r"\sisetup{round-mode=places,round-precision=1}", r"\num{81.25}", "81.3"),
        (r"\def\heat#1{\pgfmathsetmacro\p{#1}\xdef\p{\p}\cellcolor{red!\p}#1}", r"\heat{.5}", ".5"),
        ("", r"81{\tiny 3}", "81 ± 3"),
        ("", r"\iffinal 1.5\else 2.5\fi", None),
        ("", r"\ifthenelse{\isodd{3}}{81}{72}", None),
        (r"\iffinal\def\acc{1.5}\else\def\acc{2.5}\fi", r"\acc", None),
        ("", r"\iftoggle{final}{1.5}{2.5}", None),
        ("", r"\iffinal\textbf{1.5}\else 1.5\fi", "1.5"),
        ("", r"\ifdimcomp{1pt}{>}{2pt}{\cellcolor{red!20}}{\cellcolor{red!40}}1.5", "1.5"),
        ("", r"\makecell{100\\200}", None),
        ("", r"\unknown{2}{81.0}", None),
        ("", r"\unknown{2}{810}", None),
    ],
)
def test_a_cell_reads_as_it_is_printed(read, preamble, cell, printed):
    assert [c.printed for c in read(table(cell), preamble).tables[0].cells] == [printed]


@pytest.mark.parametrize(
    ("options", "number", "printed"),
    [
        ("", "0.0031", "0.0031"),
        ("", "3.10 +- 0.04 e-3", "3.10e-3 ± 0.04e-3"),
        ("", r"3.10 \pm 0.04 E3", "3.10e3 ± 0.04e3"),
        ("", "1.23(4)e-3", "1.23e-3 ± 0.04e-3"),
        ("", "123(4)", "123 ± 4"),
        ("", "123.4(1.2)", "123.4 ± 1.2"),
        ("", "1d-3", "1e-3"),
        ("", "1,024", "1.024"),
        ("input-ignore={,}", "1,024", "1024"),
        ("fixed-exponent=-3", "0.0031", "0.0031"),
        ("exponent-mode=fixed, fixed-exponent=-3", "0.0031", "3.1e-3"),
        ("exponent-mode=fixed, fixed-exponent=-3, drop-exponent", "3.1(2)e-2", "31 ± 2"),
        ("drop-exponent", "3.1e-3", "3.1"),
        ("drop-exponent=false", "3.1e-3", "3.1e-3"),
        ("scientific-notation=true, round-mode=places", "0.00012345", "1.23e-4"),
        ("exponent-mode=engineering", "0.0100", "10.0e-3"),
        ("round-mode=places, round-precision=1", "-1.25e-3", "-1.3e-3"),
        ("round-mode=places, round-precision=1, round-half=even", "1.25", "1.2"),
        ("round-mode=places, round-direction=down", "0.059", "0.05"),
        ("round-mode=places, round-minimum=0.01", "0.004", None),
        ("round-mode=places", "0.12345(9)", "0.12345 ± 0.00009"),
        ("round-mode=places, drop-uncertainty", "0.12345(9)", "0.12"),
        ("round-mode=figures", "12345", "12000"),
        ("round-mode=uncertainty, round-precision=1", "0.12345(234)", "0.123 ± 0.002"),
        ("evaluate-expression, expression=100*#1", "0.5", None),
        ("drop-exponent, exponent-mode=fixed, fixed-exponent=x", "0.5", None),
    ],
)
def test_siunitx_prints_a_number_by_its_options(read, options, number, printed):
    column = (
        rf"\begin{{tabular}}{{lS[{options}]}} Net & {{Acc}} \\ \hline A & {number} \end{{tabular}}"
    )
    body = "\n\n".join([table(rf"\num[{options}]{{{number}}}"), column])
    assert [c.printed for t in read(body).tables for c in t.cells] == [printed, printed]


OMITTED = "fixed-exponent=-3, table-omit-exponent"


@pytest.mark.parametrize(
    ("preamble", "before", "column", "cell", "printed"),
    [
        ("", "", f"S[{OMITTED}]", r"\bfseries 0.0031\tnote{1}", "3.1"),
        ("", "", f"S[{OMITTED}]", r"\textbf{3.1}", "3.1"),
        ("", "", "c", rf"\multicolumn{{1}}{{S[{OMITTED}]}}{{0.0031}}", "3.1"),
        ("", "", rf">{{\sisetup{{{OMITTED}}}}}S", "0.0031", "3.1"),
        (rf"\usepackage[{OMITTED}]{{siunitx}}", "", "S", "0.0031", "3.1"),
        (rf"\sisetup{{{OMITTED}}}", "", "c", "0.0031", "0.0031"),
        ("", rf"{{\sisetup{{{OMITTED}}}}}", "S", "0.0031", "0.0031"),
        ("", rf"\begingroup\sisetup{{{OMITTED}}}\endgroup", "S", "0.0031", "0.0031"),
        ("", r"\sisetup{table-format=1.2}", "S[table-auto-round]", "0.126", "0.13"),
    ],
)
def test_where_siunitx_options_hold(read, preamble, before, column, cell, printed):
    heading = r"{MSE ($\times$\num{e-3})}"
    body = rf"\begin{{tabular}}{{l{column}}} Net & {heading} \\ \hline A & {cell} \end{{tabular}}"
    (found,) = read(before + body, preamble).tables[0].cells
    assert (found.printed, found.column) == (printed, ("MSE (×10^{-3})",))


@pytest.mark.parametrize(
    ("preamble", "cell"),
    [
        ("", r"\variable{out/mean_acc.txt} $\pm$ 0.3"),
        ("", r"\input{out/mean_acc.txt} (0.3)"),
        ("", r"$\InputIfFileExists{out/mean_acc.txt}{}{?} \pm 0.3$"),
        (r"\CatchFileDef{\acc}{out/mean_acc.txt}{}", r"\acc{} (0.3)"),
        (r"\input{out/macros}", r"\acc{} (0.3)"),
        (r"\input{out/macros}", r"\acc $\pm$ 0.3"),
    ],
)
def test_a_value_from_a_file_is_read_and_has_none_without_it(read, preamble, cell):
    body = rf"\begin{{tabular}}{{lcc}} Net & F1 & Acc \\ \hline A & 88.0 & {cell} \end{{tabular}}"
    assert [c.printed for c in read(body, preamble).tables[0].cells] == ["88.0", None]
    files = {"paper/out/mean_acc.txt": "91.4\n", "paper/out/macros.tex": r"\def\acc{91.4}"}
    cells = read(body, preamble, files=files).tables[0].cells
    assert [c.printed for c in cells] == ["88.0", "91.4 ± 0.3"]


def test_what_columns_add_to_their_cells(read):
    paper = read(
        r"""\begin{tabular}{l r@{$\,\pm\,$}l S[round-mode=figures,round-precision=2]}
        & \multicolumn{2}{c}{Acc} & {Loss} \\ \hline A & 81.0 & 0.3 & 0.012345 \end{tabular}"""
    )
    assert shown(paper.tables[0]) == ["A | Acc | 81.0 ± 0.3", "A | Loss | 0.012"]


def test_tables_are_numbered_as_latex_does(read):
    sub = r"\begin{subtable}{.5\linewidth}%s\caption{%s}\end{subtable}"
    side = r"\begin{minipage}{3cm}%s\captionof{table}{%s}\end{minipage}"
    paper = read(
        "\n".join(
            [
                table("1.5", extra=r"\label{first}"),
                r"\iffalse" + table("0.5") + r"\fi \begin{comment}" + table() + r"\end{comment}",
                r"\begin{table}",
                sub % (SMALL % "2.5", "Left"),
                sub % (SMALL % "3.5", r"Right\label{right}"),
                r"\caption{Both}\end{table}\begin{figure}",
                side % (SMALL % "4.5", "One") + side % (SMALL % "5.5", "Two"),
                r"\end{figure} Loose:" + SMALL % "6.5",
                r"\appendix\section{More}\setcounter{table}{0}",
                r"\renewcommand{\thetable}{\thesection\arabic{table}}" + table("7.5"),
                r"See \autoref{first} and Table~\ref{right}.",
            ]
        )
    )
    assert [(t.number, t.cells[0].value, t.appendix) for t in paper.tables] == [
        *(("1", 1.5, False), ("2a", 2.5, False), ("2b", 3.5, False), ("3", 4.5, False)),
        *(("4", 5.5, False), ("u1", 6.5, False), ("A1", 7.5, True)),
    ]
    assert paper.tables[2].caption == "Both (b) Right"
    assert prose(paper) == ["Loose:", "See Table 1 and Table 2b."]
    assert read(table() * 2, kind="IEEEtran").tables[1].number == "II"


def test_a_long_table_has_one_head_and_no_foot(read):
    paper = read(
        r"""\begin{longtable}{lc} \caption{Long} \\ Net & Acc \\ \hline \endfirsthead
        \caption[]{Again} \\ Net & Acc \\ \endhead & continued \\ \endfoot
        A & 1.5 \\ B & 2.5 \end{longtable}"""
    )
    assert [(t.number, t.caption, shown(t)) for t in paper.tables] == [
        ("1", "Long", ["A | Acc | 1.5", "B | Acc | 2.5"])
    ]


def test_a_table_that_is_a_picture_is_named_in_a_warning(read):
    paper = read(r"\begin{table}\includegraphics{t.png}\caption{Drawn}\end{table}" + table())
    assert [(t.number, len(t.cells)) for t in paper.tables] == [("1", 0), ("2", 1)]
    assert paper.warnings == ("main.tex:3: table 1 has no cells to read.",)


def test_text_keeps_its_file_and_lines(read):
    part = (
        "\\subsection{Set-up}\nWe use $\\alpha = 10^{-3}$ % not 0.1\n% nor this\n"
        "for 200~epochs.\n\n\\begin{verbatim}\npython a.py % all\n\\end{verbatim}"
    )
    paper = read(
        r"\begin{abstract}Na\"ive.\end{abstract}\section{Method}\import{parts/}{a}",
        r"\usepackage{own}\title{On \name\thanks{Funded.}}",
        files={
            "paper/parts/a.tex": r"\input{b}",
            "paper/parts/b.tex": part,
            "paper/own.sty": r"\def\name{Nets}\def\section{\@startsection{x}}",
        },
    )
    assert paper.title == "On Nets"
    assert [(s.number, s.title, s.parents) for s in paper.sections] == [
        (None, "Abstract", ()),
        ("1", "Method", ()),
        ("1.1", "Set-up", ("Method",)),
    ]
    assert [(str(p.place), p.text, p.listing) for _, p in paper.passages()] == [
        ("main.tex:3", "Naïve.", False),
        ("parts/b.tex:2", "We use α = 10^{-3}\n\nfor 200 epochs.", False),
        ("parts/b.tex:7", "python a.py % all", True),
    ]


def test_only_cited_references_are_listed(read):
    bib = (
        '@article{a,\n title = {The {B}est, Net},\n journal = "arXiv preprint arXiv:2101.00001"}\n'
        "@misc{b, title={Unused}}"
    )
    paper = read(r"\citep[p.~2]{a}\bibliography{refs}", files={"paper/refs.bib": bib})
    assert [(r.key, r.title, r.arxiv) for r in paper.references] == [
        ("a", "The Best, Net", "2101.00001")
    ]
    bbl = (
        r"\begin{thebibliography}{1}\bibitem[A(2020)]{a} A. Author. \newblock Its title."
        r"\newblock \url{https://doi.org/10.1000/a_b}.\end{thebibliography}"
    )
    paper = read(r"\cite{a}\bibliography{absent}", files={"paper/main.bbl": bbl})
    assert [(r.key, r.title, r.doi) for r in paper.references] == [
        ("a", "Its title", "10.1000/a_b")
    ]


def test_includes_stay_near_the_paper(read, tmp_path):
    files = {"results/t.tex": "Near.", "notes.txt": "Private.", ".hidden/t.tex": "Private."}
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/link.tex").symlink_to(tmp_path / "notes.txt")
    names = ["../results/t", "../notes.txt", "../.hidden/t", "link", f"{tmp_path}/results/t.tex"]
    body = "\n".join(rf"\input{{{name}}}" for name in names)
    paper = read(body, files=files)
    assert (prose(paper), len(paper.warnings)) == (["Near."], 4)
    assert prose(read(f"Own.\n{body}", root=tmp_path / "paper")) == ["Own."]
    paper = read(r"\input{../results/t}", root=tmp_path)
    assert (paper.name, str(paper.sections[0].passages[0].place)) == (
        "paper/main.tex",
        "results/t.tex:1",
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (r"\def\a{x\a}\a", r"main.tex:3: The macro \\a is nested more than 100 deep"),
        (r"\input{loop}", "loop.tex:1: The include of loop is nested more than 100 deep"),
        ("{" * 500, "A group is nested more than 100 deep"),
        (r"\def\a#1{#1#1#1#1}" + r"\a{" * 20 + "x" + "}" * 20, "expand to more than 50,000 tokens"),
    ],
)
def test_what_never_ends_is_refused_quickly(read, monkeypatch, body, message):
    monkeypatch.setenv("RRA_MAX_EXPANSION", "50000")
    start = time.process_time()
    with pytest.raises(RraError, match=message) as error:
        read(body, files={"paper/loop.tex": r"\input{loop}"})
    assert "RRA_MAX_" in error.value.hint
    assert time.process_time() - start < 2


def test_the_nesting_limit_can_be_raised(read, monkeypatch):
    monkeypatch.setenv("RRA_MAX_NESTING", "200")
    files = {f"paper/{n}.tex": rf"\input{{{n + 1}}}" for n in range(150)}
    assert prose(read(r"\input{0}", files=files | {"paper/150.tex": "End."})) == ["End."]
