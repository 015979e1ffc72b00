"""What the common commands and environments mean to a reader of text."""

from functools import cache

from rra.paper.latex.tokens import MISSING


def _each(*groups: tuple[str, str]) -> dict[str, str]:
    return {f"\\{name}": value for value, names in groups for name in names.split()}


SECTIONS = {"chapter": 1, "section": 2, "subsection": 3, "subsubsection": 4, "paragraph": 5}
TABLES = ("table", "wraptable", "sidewaystable", "margintable", "SCtable", "floatingtable")
FIGURES = ("figure", "wrapfigure", "sidewaysfigure", "marginfigure", "SCfigure", "teaserfigure")
LONG_TABLES = ("longtable", "longtabu", "xltabular", "longtblr")

# The arguments that are not text: * a star, o one in [], p one in (), d one in {}, = a length.
# A later argument that is text needs no letter, since a group prints what it holds.
ARGUMENTS = _each(
    ("*d", "tag vspace hspace addvspace phantom hphantom vphantom enlargethispage"),
    (
        "od",
        "color textcolor colorbox cellcolor arrayrulecolor pagecolor rotatebox href footnotetext",
    ),
    ("od", "thanks author affiliation affil address institute email date keywords todo index"),
    ("od", "icmlauthorlist icmlkeywords icmltitlerunning setlist lstset usetikzlibrary"),
    ("od", "includepdf lstinputlisting ccsdesc captionlistentry rowfont SetCell SetRow Block"),
    (
        "od",
        "marginpar marginnote tikz tcbset hypersetup sout st xout deleted tablefootnote",
    ),
    ("d", "pagestyle thispagestyle bibliographystyle graphicspath noalign adjustbox hyperlink"),
    ("d", "hypertarget fontfamily fontseries fontshape linespread setstretch newlength urlstyle"),
    ("d", "pagenumbering tikzset pgfplotsset pgfkeys geometry newgeometry nocite theoremstyle"),
    ("d", "pgfmathparse selectlanguage foreignlanguage printAffiliationsAndNotice needspace"),
    ("d", "titlerunning authorrunning orcid orcidlink Description newsavebox bibinfo bibfield"),
    ("d", "floatsetup thisfloatsetup setcellgapes mathpalette natexlab typeout pdfinfo tablewidth"),
    ("d", "tabletypesize SetTblrInner contour vadjust"),
    ("dd", "setlength addtolength settowidth settoheight fontsize fcolorbox markboth colorlet"),
    ("dd", "icmlauthor icmlaffiliation icmlsetsymbol"),
    ("dd", "icmlcorrespondingauthor SetKwInOut SetKwInput sbox savebox floatname"),
    ("ddd", "definecolor addcontentsline crefname Crefname specialrule DeclareMathAlphabet"),
    ("oddd", "rowcolors"),
    ("odoo", "rowcolor columncolor"),
    ("*dd", "resizebox"),
    ("do", "scalebox"),
    ("doo", "raisebox"),
    ("oood", "parbox"),
    ("od", "pbox"),
    ("ododo", "multirow multirowcell multirowthead"),
    ("dd", "multicolumn"),
    ("odd", "rule"),
    ("*ood", "includegraphics includesvg"),
    ("*o", "makecell thead shortstack Centerstack Longstack stackanchor smash rothead"),
    ("poo", "makebox framebox"),
    ("o", "hyperref toprule midrule bottomrule addlinespace hdashline footnotemark linebreak"),
    ("o", "pagebreak nopagebreak printbibliography hl added ul diagbox backslashbox"),
    ("opd", "cmidrule"),
    ("do", "cline cdashline hhline Xhline"),
    ("=", "vskip hskip kern mkern mskip tabcolsep arraycolsep parindent parskip baselineskip"),
    ("=", "looseness penalty extrarowheight fboxsep raise lower aboverulesep belowrulesep"),
    ("=", "abovedisplayskip belowdisplayskip tabulinesep arrayrulewidth itemsep"),
)
ENVIRONMENT_ARGUMENTS = {
    **dict.fromkeys((*TABLES, *FIGURES, "algorithm", "algorithmic", "threeparttable"), "o"),
    **dict.fromkeys(("itemize", "enumerate", "description", "tablenotes", "tcolorbox"), "o"),
    **dict.fromkeys(("minipage", "subtable", "subfigure", "varwidth"), "oood"),
    **dict.fromkeys(("wraptable", "wrapfigure"), "odod"),
    **dict.fromkeys(("adjustbox", "multicols", "spacing", "alignat", "turn", "rotate"), "d"),
    **dict.fromkeys(("adjustwidth", "list"), "dd"),
    "mdframed": "o",
}
# Each takes these, then its columns.
TABULARS = {
    **dict.fromkeys(("tabular", "array", "longtable", "supertabular", "xtabular"), "o"),
    **dict.fromkeys(("tabu", "longtabu", "NiceTabular", "tblr", "longtblr", "talltblr"), "o"),
    **dict.fromkeys(("tabular*", "tabularx", "tabulary", "xltabular", "NiceTabular*"), "odo"),
    "NiceTabularX": "d",
    "booktabs": "o",
}
PICTURES = ("tikzpicture", "pgfpicture", "picture", "forest", "tikzcd")
UNREAD = (*PICTURES, "overpic", "icmlauthorlist")
DISPLAYS = ("equation", "align", "gather", "multline", "eqnarray", "alignat", "displaymath", "math")

BOLD = tuple(_each(("", "textbf mathbf bm boldsymbol pmb mathbold symbf")))
SMALLER = tuple(_each(("", "tiny scriptsize footnotesize small scriptstyle scriptscriptstyle")))
BOLD_SWITCHES = ("\\bf", "\\bfseries", "\\boldmath")
TEXT_IN_MATH = tuple(_each(("", "text textrm textit textbf textsf texttt textsc textnormal mbox")))
CITATIONS = tuple(
    _each(
        (
            "",
            "cite citep citet citealp citealt citeauthor citeyear citeyearpar Citet Citep citenum",
        ),
        ("", "parencite textcite autocite footcite supercite Textcite newcite shortcite citeA"),
    )
)
REFERENCES = tuple(_each(("", "ref eqref autoref Autoref cref Cref vref subref pageref nameref")))
ACCENTS = {
    "\\'": "\u0301",
    "\\`": "\u0300",
    "\\^": "\u0302",
    '\\"': "\u0308",
    "\\~": "\u0303",
    "\\=": "\u0304",
    "\\.": "\u0307",
    "\\c": "\u0327",
    "\\v": "\u030c",
    "\\u": "\u0306",
    "\\H": "\u030b",
    "\\r": "\u030a",
    "\\k": "\u0328",
    "\\dot": "\u0307",
    "\\vec": "\u20d7",
    **_each(("\u0302", "hat widehat"), ("\u0303", "tilde widetilde"), ("\u0304", "bar")),
}
DINGBATS = {"51": "✓", "52": "✔", "53": "✕", "54": "✖", "55": "✗", "56": "✘", "72": "★"}

_OWN_SYMBOLS = _each(
    (" ", ", ; : > quad qquad enspace thinspace space newline hfill hfil newblock and And AND"),
    (" ", "tabularnewline cr par enskip nobreakspace State STATE Statex"),
    ("", "! - / @ left right big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr middle relax"),
    ("", "displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits protect"),
    ("", "rm it sf tt sc sl em cal tiny scriptsize footnotesize small normalsize large Large"),
    ("", "centering arraybackslash raggedright raggedleft noindent selectfont itshape strut"),
    ("", "allowbreak hline begingroup endgroup bgroup egroup unskip ignorespaces maketitle"),
    ("✓", "checkmark Checkmark CheckmarkBold faCheck"),
    ("✗", "XSolid XSolidBrush faTimes"),
    ("%", "% percent"),
    ("−", "textminus"),
    ("~", "textasciitilde texttildelow"),
    ("†", "textdagger"),
    ("‡", "ddag ddagger textdaggerdbl"),
    ("*", "ast textasteriskcentered"),
    ("_", "_ textunderscore"),
    ("<", "textless lt"),
    (">", "textgreater gt"),
    ("|", "textbar lvert rvert"),
    ("‖", "| lVert rVert Vert"),
    ("/", "slash per"),
    ("§", "S"),
    ("°", "degree"),
    ("ε", "epsilon"),
    ("φ", "phi"),
    ("≤", "leqslant"),
    ("≥", "geqslant"),
    ("s", "second"),
    ("m", "milli meter metre"),
    ("µ", "micro"),
    ("k", "kilo"),
    ("M", "mega"),
    ("G", "giga"),
    ("B", "byte"),
    ("h", "hour"),
    ("min", "minute"),
    ("Hz", "hertz"),
    ("LaTeX", "LaTeX"),
) | {MISSING: "", "\\ ": " ", "\\{": "{", "\\}": "}", "\\&": "&", "\\#": "#", "\\$": "$"}


@cache
def symbols() -> dict[str, str]:
    from pylatexenc.latex2text import get_default_latex_context_db

    known = {
        f"\\{spec.macroname}": spec.simplify_repl
        for spec in get_default_latex_context_db().iter_macro_specs()
        if isinstance(spec.simplify_repl, str) and "%" not in spec.simplify_repl
    }
    return known | _OWN_SYMBOLS


_STRUCTURAL = {
    *_each(
        ("", "begin end caption captionof subcaption label item title abstract appendix par input"),
        ("", "maketitle bibitem bibliography multicolumn multirow hline toprule midrule cline"),
        ("", "bottomrule cmidrule footnote url href xspace subfloat else fi author thanks"),
    ),
    *(f"\\{name}" for name in SECTIONS),
    *CITATIONS,
    "\\ref",
    "\\\\",
}
_STRUCTURAL_ENVIRONMENTS = {*TABLES, *FIGURES, *TABULARS, *DISPLAYS, "abstract", "document"}
_STRUCTURAL_ENVIRONMENTS |= {"thebibliography", "subtable", "itemize", "enumerate"}


def is_structural(name: str) -> bool:
    return name in _STRUCTURAL or name.partition(" ")[2].rstrip("*") in _STRUCTURAL_ENVIRONMENTS


def is_built_in(name: str) -> bool:
    own = (ARGUMENTS, BOLD, BOLD_SWITCHES, TEXT_IN_MATH, REFERENCES, _OWN_SYMBOLS)
    return any(name in names for names in own) or name in ("\\emph", "\\num")


# What classes and packages define, said in LaTeX.
PRELUDE = r"""
\def\thechapter{\arabic{chapter}}
\def\thesection{\arabic{section}}
\def\thesubsection{\thesection.\arabic{subsection}}
\def\thesubsubsection{\thesubsection.\arabic{subsubsection}}
\def\thetable{\arabic{table}}
\def\thefigure{\arabic{figure}}
\def\theequation{\arabic{equation}}
\def\eg{e.g.\xspace}\def\ie{i.e.\xspace}\def\etal{et al.\xspace}\def\etc{etc.\xspace}
\def\minipage{\begin{minipage}}\def\endminipage{\end{minipage}}
\def\tabular{\begin{tabular}}\def\endtabular{\end{tabular}}
\def\IEEEPARstart#1#2{#1#2}\def\lettrine#1#2{#1#2}\def\enquote#1{``#1''}
\def\underset#1#2{#2_{#1}}\def\overset#1#2{#2^{#1}}\let\stackrel\overset
\newfloatcommand{ttabbox}{table}\newfloatcommand{ffigbox}{figure}
\def\processtable#1#2{\caption{#1}#2}
\def\onedot{.\xspace}
\def\texorpdfstring#1#2{#1}
\def\InputIfFileExists#1#2#3{\IfFileExists{#1}{#2\input{#1}}{#3}}
\def\CatchFileDef#1#2#3{\def#1{\input{#2}}}\let\CatchFileEdef\CatchFileDef
\def\AtBeginDocument#1{#1}
\newcommand\replaced[3][]{#2}
\def\icmltitle{\title}\def\aistatstitle{\title}\def\mlsystitle{\title}\def\Title{\title}
\def\tbl#1#2{\caption{#1}#2}
\def\floatconts#1#2#3{#2\label{#1}#3}
\def\topcaption{\caption}\def\tabcaption{\captionof{table}}\def\figcaption{\captionof{figure}}
\def\tnote#1{\textsuperscript{#1}}\def\tablenotemark#1{\textsuperscript{#1}}
\def\gls#1{\ifcsname acronym:#1\endcsname\csname acronym:#1\endcsname\else#1\fi}
\let\Gls\gls \let\acrshort\gls \let\ac\gls \let\acs\gls \def\glspl#1{\gls{#1}s}
\newenvironment{deluxetable}[1]{\begin{table}\def\startdata{}}{\end{table}}
\newenvironment{deluxetable*}[1]{\begin{table}\def\startdata{}}{\end{table}}
\def\tablecaption{\caption}\def\colhead#1{#1}\def\nodata{--}
\def\tablehead#1{\ifdefined\startdata\begin{tabular}{}#1\\\hline\fi}
\def\enddata{\end{tabular}}
"""
