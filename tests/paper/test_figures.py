"""A paper's figures and pages as images."""

import io
import os
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pypdfium2
import pypdfium2.raw as pdfium
import pytest
from PIL import Image

from rra.agents.figure_tools import figure_tools
from rra.agents.tools import Toolbox
from rra.paper.figures import figures_of
from rra.paper.pictures import LONGEST_SIDE, MOST_BYTES, NoPicture, from_file
from rra.paper.reader import read_paper
from tests.support.papers import BLUE, GREEN, RED, WHITE, drawn, embedded, image, write

PROSE = "Pebbles that are dropped on a tin roof can be sorted by the sound that they make."


def centre(data):
    with Image.open(io.BytesIO(data)) as opened:
        pixel = opened.getpixel((opened.width // 2, opened.height // 2))
    return tuple(255 * round(value / 255) for value in pixel)


def seen(panel):
    try:
        return centre(panel.picture().data)
    except NoPicture as reason:
        return str(reason)


def shown(source):
    figures = figures_of(str(source), read_paper(source))
    return [(each.number, each.caption, *map(seen, each.panels)) for each in figures]


def viewer(source, folder):
    toolbox = Toolbox(figure_tools(str(source), read_paper(source), folder))
    return lambda **arguments: toolbox.call("view_figure", arguments)


MISSING = "it is missing, too large, or outside the paper's folder"
UNREADABLE = "it is damaged, or is no PDF, PNG, JPEG, GIF, WebP or BMP"
LATEX = {
    "paper/main.tex": r"""\documentclass{article}
\graphicspath{{plots/}}\newcommand\plot[1]{\includegraphics[width=3cm]{#1}}
\begin{document}\section{Method}Text.\section{Results}
\begin{figure}\plot{net}\caption{The net, $\alpha$.}\end{figure}
\begin{figure*}
  \begin{subfigure}{3cm}\plot{curve_1.5}\caption{Loss}\end{subfigure}

  \subfloat[Error]{\includegraphics{photo.jpg}}\caption{Both.}
\end{figure*}
\begin{figure}
  \begin{minipage}{3cm}\plot{net}\caption{Left.}\end{minipage}
  \begin{minipage}{3cm}\plot{photo}\caption{Right.}\end{minipage}
\end{figure}
\begin{figure}\caption{Above.}\plot{net}\plot{old}\plot{../secret}\plot{link}\end{figure}
\begin{figure}\begin{tikzpicture}\draw (0,0);\end{tikzpicture}\caption{Drawn.}\end{figure}
%\begin{figure}\plot{net}\caption{Withdrawn.}\end{figure}
\begin{table}\plot{photo}\caption{Pasted.}\end{table}
\end{document}""",
    "paper/plots/net.png": image(RED),
    "paper/plots/curve_1.5.pdf": image(GREEN, "PDF"),
    "paper/plots/old.eps": "%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n",
    "paper/photo.jpg": image(BLUE, "JPEG"),
    "secret.png": image(RED),
}
IN_LATEX = [
    ("1", "The net, α.", RED),
    ("2", "Both. (a) Loss (b) Error", GREEN, BLUE),
    ("3", "Left.", RED),
    ("4", "Right.", BLUE),
    ("5", "Above.", RED, UNREADABLE, MISSING, MISSING),
    ("6", "Drawn.", "only TeX can draw it; the paper's PDF shows it"),
    ("u1", "Table 1: Pasted.", BLUE),
]


@pytest.mark.parametrize("form", ["file", "folder", "archive", "arxiv"])
def test_latex_graphics_go_with_their_captions(tmp_path, form, monkeypatch):
    main = write(tmp_path, LATEX)
    archive = shutil.make_archive(tmp_path / "source", "gztar", main.parent)
    (main.parent / "link.png").symlink_to(tmp_path / "secret.png")
    (tmp_path / "papers").mkdir()
    shutil.copy(archive, tmp_path / "papers/arxiv-2101.00001v1.src")
    monkeypatch.setenv("RRA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("RRA_ARXIV_URL", "http://127.0.0.1:9")
    source = {"file": main, "folder": main.parent, "archive": archive, "arxiv": "2101.00001v1"}
    assert shown(source[form]) == IN_LATEX


def test_mineru_has_captions_below_and_files_beside(tmp_path):
    text = (
        "# Pebbles\n\n![](images/a%20b.jpg)  \nFigure 1: The net, $\\alpha$.\n\n"
        "![](images/c.png)  \n(a) Loss\n\n![](images/a%20b.jpg)  \n(b) Error  \nFig. 2. Both.\n\n"
        "Figure 2 shows both.\n\n"
        '<img src="../secret.png">\n\nFigure 3: Outside.\n\n'
        f"![]({tmp_path}/secret.png)\n![](http://127.0.0.1:9/a.png)\nFigure 4: Far.\n\n"
        f"Text.\n\n![Logo]({tmp_path}/paper/images/c.png)\n\n```\n![](images/c.png)\n```\n"
    )
    files = {"paper/images/a b.jpg": image(BLUE, "JPEG"), "paper/images/c.png": image(GREEN)}
    assert shown(write(tmp_path, {"paper/p.md": text, "secret.png": image(RED)} | files)) == [
        ("1", "The net, α.", BLUE),
        ("2", "Both. (a) Loss (b) Error", GREEN, BLUE),
        ("3", "Outside.", MISSING),
        ("4", "Far.", MISSING, "it is a URL, and none is fetched"),
        ("u1", "Logo", GREEN),
    ]


def test_docling_has_captions_above_and_images_inside(tmp_path):
    text = (
        f"## Pebbles\n\nFigure 1: One.\n\n![Image]({embedded(image(RED))})\n\n"
        f"Figure 2: Two.\n\n![Image]({embedded(image(BLUE, 'JPEG'), 'jpeg')})\n\n"
        f"Figure 3: Three.\n\n![Image]({embedded(b'<svg/>' * 99, 'svg+xml')})\n\n"
        "Figure 4: Four.\n\n<!-- image -->\n\n## More\n\n"
        f"![Image]({embedded(image(GREEN))})\n\nFigure text\n\nFigure 5: Five.\n"
    )
    path = write(tmp_path, {"p.md": text})
    assert shown(path) == [
        ("1", "One.", RED),
        ("2", "Two.", BLUE),
        ("3", "Three.", UNREADABLE),
        ("4", "Four.", "the Markdown does not have it"),
        ("5", "Five.", GREEN),
    ]
    assert {each.text[:7] for _, each in read_paper(path).passages()} == {"Figure "}


@pytest.fixture
def pdf(tmp_path):
    """A red figure beside a column of text, a blue one under it, and one that is only words."""
    texts = [(50, y, PROSE[:50]) for y in (100, 112, 500, 512)]
    texts += [(50, 265, "Figure 1: The net."), (50, 400, "Fig. 2. The loss.")]
    texts += [(50, 560, "Figure 3: A prompt."), (50, 700, "Table 1: Not a figure.")]
    texts += [(320, y, PROSE[:50]) for y in range(100, 500, 12)]
    with pypdfium2.PdfDocument(drawn(tmp_path / "text.pdf", texts)) as document:
        page = document[0]
        for colour, y in ((RED, 550), (BLUE, 415)):
            box = pdfium.FPDFPageObj_CreateNewRect(50, y, 230, 100)
            pdfium.FPDFPageObj_SetFillColor(box, *colour, 255)
            pdfium.FPDFPath_SetDrawMode(box, pdfium.FPDF_FILLMODE_WINDING, False)
            pdfium.FPDFPage_InsertObject(page, box)
        page.gen_content()
        document.save(tmp_path / "paper.pdf")
    return tmp_path / "paper.pdf"


def test_a_pdf_gives_the_region_or_else_the_page(pdf, tmp_path):
    view = viewer(pdf, tmp_path / "turn")
    assert view().text.splitlines() == [
        "Figure 1 [paper.pdf, page 1]: The net.",
        "Figure 2 [paper.pdf, page 1]: The loss.",
        "Figure 3 [paper.pdf, page 1]: A prompt.",
    ]
    for name, own, other in ((1, RED, BLUE), ("Fig. 2b", BLUE, RED)):
        (path,) = map(Path, view(figure=name).images)
        with Image.open(path) as opened:
            shares = {c: n / opened.width / opened.height for n, c in opened.getcolors(9999)}
        assert path.parent == tmp_path / "turn" and shares[own] > 0.7 and other not in shares
    assert view(figure="3").images == view(page=1).images
    assert Image.open(io.BytesIO(Path(*view(page=1).images).read_bytes())).height > 1500


def test_the_tool_explains_what_it_cannot_show(pdf, tmp_path):
    view = viewer(pdf, tmp_path)
    for arguments, words in (
        ({"figure": "9"}, "It has: 1, 2, 3."),
        ({"page": 2}, "the last page is 1"),
        ({"figure": "1", "page": 1}, "not both"),
        ({"figure": "1", "part": 2}, "The last part is 1."),
    ):
        assert (reply := view(**arguments)).failed and words in reply.text
    pdf.unlink()
    assert "cannot be read again" in view(page=1).text
    view = viewer(write(tmp_path, LATEX), tmp_path)
    assert "has no pages" in view(page=1).text
    assert "There is no image of a tikzpicture: only TeX" in view(figure="6").text


def test_many_images_come_in_parts(tmp_path):
    links = "".join(f"![]({embedded(image((at, 0, 0)))})\n" for at in range(8))
    view = viewer(write(tmp_path, {"p.md": f"{links}Figure 1: Samples."}), tmp_path)
    first, second = view(figure=1), view(figure=1, part=2)
    assert first.text.endswith("[Part 1 of 2.]") and len(first.images) == 6
    assert len({*first.images, *second.images}) == 8


def test_making_the_tool_reads_and_imports_nothing():
    code = (
        "import sys, pathlib\nfrom rra.records.paper import Paper\n"
        "from rra.agents.figure_tools import figure_tools\n"
        "[tool] = figure_tools('gone.pdf', Paper(name='p', kind='pdf'), pathlib.Path('gone'))\n"
        "print(sorted(tool.schema['properties']), {'PIL', 'pypdfium2'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "['figure', 'page', 'part'] set()\n"


def test_pictures_are_bounded_and_opaque():
    noise = Image.frombytes("RGB", (2000, 900), os.urandom(2000 * 900 * 3))
    noise.save(out := io.BytesIO(), "BMP")
    picture = from_file(out.getvalue())
    assert picture.suffix == ".jpg" and len(picture.data) <= MOST_BYTES
    assert max(Image.open(io.BytesIO(picture.data)).size) <= LONGEST_SIDE
    assert centre(from_file(image((0, 0, 0, 0), mode="RGBA")).data) == WHITE
    assert centre(from_file(image(9000, mode="I;16")).data) == (0, 0, 0)
    for broken in (b"", image(RED)[:60], b"%PDF-1.4 cut"):
        with pytest.raises(NoPicture, match="damaged"):
            from_file(broken)


@pytest.mark.parametrize("side", [8_000, 12_000, 60_000])
def test_a_bomb_is_refused_by_its_header(side):
    data = image(RED)
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(NoPicture, match="more than 50,000,000 pixels"):
        from_file(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
