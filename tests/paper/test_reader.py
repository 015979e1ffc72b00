import gzip
import io
import json
import re
import tarfile
import zipfile

import pypdfium2
import pytest
from click.testing import CliRunner

from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.tree import walk
from rra.cli.tables import tables
from rra.paper import reader
from rra.paper.discovery import linked_paper, papers_in
from rra.paper.reader import read_paper
from rra.records.paper import Paper
from tests.support.package_index import Served, reply

TABLE = rb"""\begin{table}\caption{Scores [bold]x[/bold]}
\begin{tabular}{lc} Net & Acc \\ \hline Ours [/red] & $81.5 \pm 0.3$ \end{tabular}\end{table}"""
MAIN = rb"""\documentclass{article}\begin{document}\begin{abstract}Short.\end{abstract}
\section{Results}%s\end{document}"""
SOURCE = {"ms.tex": MAIN % rb"\input{parts/t}", "parts/t.tex": TABLE, "supp.tex": MAIN % b""}


def tar(files, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(f"top/{name}", data)
    return buffer.getvalue()


def pdf(pages=2, size=(600, 800)):
    document, buffer = pypdfium2.PdfDocument.new(), io.BytesIO()
    for _ in range(pages):
        document.new_page(*size).close()
    document.save(buffer)
    document.close()
    return buffer.getvalue()


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def values(paper):
    return [cell.printed for table in paper.tables for cell in table.cells]


@pytest.mark.parametrize(
    "data",
    [
        tar(SOURCE),
        tar(SOURCE, "w"),
        zipped(SOURCE),
        gzip.compress(MAIN % TABLE),
        MAIN % TABLE,
        (MAIN % TABLE).decode().encode("utf-16"),
    ],
    ids=["tar.gz", "tar", "zip", "gz", "tex", "utf-16"],
)
def test_the_form_is_told_from_the_content(tmp_path, data):
    assert values(read_paper(write(tmp_path, {"download": data}) / "download")) == ["81.5 ± 0.3"]


@pytest.mark.parametrize("padding", ["", " "], ids=["odd", "even"])
def test_a_stray_nul_leaves_the_accents_alone(tmp_path, padding):
    text = (
        "# Résultats\n\n| Net | Acc |\n|---|---|\n| Gödel | 81.5 ± 0.3 |\n\n" + "Some words. " * 20
    )
    paper = write(tmp_path, {"paper.md": f"{text}\0{padding}".encode()}) / "paper.md"
    assert values(read_paper(paper)) == ["81.5 ± 0.3"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["accuracy: 81.5\n", "Средняя точность модели равна 81.5\n"])
def test_utf_16_is_told_without_its_mark(text, encoding):
    assert decode((text * 3).encode(encoding)) == text * 3


def test_a_folder_is_read_from_its_main_file(tmp_path):
    paper = read_paper(write(tmp_path, SOURCE))
    assert (paper.name, str(paper.tables[0].place)) == ("ms.tex", "parts/t.tex:2")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.tex", b"", "is empty"),
        ("a.pdf", b"<!DOCTYPE html><html>", "is a web page"),
        ("a.pdf", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("a.png", bytes(range(256)), "cannot be read"),
        ("a.tar.gz", tar(SOURCE)[:200], "Cannot unpack"),
        ("a.tar", tar({"../x.tex": MAIN}, "w"), "outside its own folder"),
        ("a.docx", zipped({"a.xml": b"1", "b.xml": b"2"}), "holds no LaTeX file"),
        ("a.gz", gzip.compress(bytes(2 * 10**6)), "unpacked, is larger than 1 MB"),
        ("a.md", b"x" * (10**6 + 1), "larger than 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_paper_is_refused(tmp_path, monkeypatch, name, data, message):
    monkeypatch.setenv("RRA_MAX_PAPER_BYTES", "1000000")
    with pytest.raises(RraError, match=message):
        read_paper(write(tmp_path, {name: data}) / name)


def test_a_link_out_of_the_code_is_not_followed(tmp_path):
    write(tmp_path, {"notes.md": b"Private.", "code/a.py": b""})
    (tmp_path / "code/README.md").symlink_to("../notes.md")
    with pytest.raises(RraError, match="leads outside"):
        read_paper("README.md", root=tmp_path / "code")


def test_the_paper_is_found_among_other_documents(tmp_path):
    files = {
        "README.md": b"",
        "code/README.md": b"",
        "paper/main.tex": MAIN % b"",
        "paper/main.pdf": pdf(),
        "paper/part.tex": TABLE,
        "paper/supplement.tex": MAIN % b"",
        "paper/loss.pdf": pdf(1),
        "paper/figures/many.pdf": pdf(),
        "talk.tex": MAIN.replace(b"article", b"beamer"),
        "deck.pdf": pdf(size=(800, 600)),
        "original_paper.pdf": pdf(),
        "docs/manual.pdf": pdf(),
    }
    assert papers_in(write(tmp_path, files), walk(tmp_path)) == [
        "paper/main.tex",
        "paper/main.pdf",
        "paper/supplement.tex",
        "README.md",
    ]


@pytest.fixture(scope="module")
def server():
    """As arXiv's help pages describe it: /src/ID is gzipped, and /pdf/ID is not."""
    asked = []
    pages = {
        "/src/2101.00001v2": tar(SOURCE),
        "/src/math/0611800": gzip.compress(MAIN % TABLE),
        "/src/2101.00002": b"%PDF-1.4 submitted",
        "/pdf/2101.00003": b"%PDF-1.4 made",
        "/src/2101.00004": gzip.compress(MAIN.replace(b"\\section{Results}", b"") % b""),
        "/pdf/2101.00004": b"%PDF-1.4 wrapped",
        "/src/2101.00005": gzip.compress(b"%auto-ignore"),
        "/src/2101.00006": b"<!DOCTYPE html><html>Are you a robot?</html>",
        "/own/paper.pdf": b"%PDF-1.4 own",
    }

    def respond(request):
        asked.append(request.path)
        if request.path in pages:
            reply(request, 200, pages[request.path])
        elif request.path == "/src/2101.00007":
            reply(request, 200, tar(SOURCE)[:100], length=5000)
        elif request.path == "/src/2101.00008" and asked.count(request.path) == 1:
            request.send_response(503)
            request.send_header("Retry-After", "0")
            request.end_headers()
        else:
            status = {"/src/2101.00003": 403, "/src/2101.00008": 429}.get(request.path, 404)
            reply(request, status, b"<html></html>", "text/html")

    with Served(respond) as served:
        served.asked = asked
        yield served


@pytest.fixture
def arxiv(server, monkeypatch, tmp_path):
    monkeypatch.setenv("RRA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("RRA_ARXIV_URL", server.address)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.asked.clear()
    return server


def test_an_arxiv_paper_is_fetched_once(arxiv):
    for given in (
        "2101.00001v2",
        "arXiv:2101.00001v2",
        "https://arxiv.org/abs/2101.00001v2",
        "arxiv.org/pdf/2101.00001v2.pdf",
    ):
        paper = read_paper(given)
        assert (paper.name, values(paper)) == ("arXiv:2101.00001v2", ["81.5 ± 0.3"])
    assert values(read_paper("math.CA/0611800")) == ["81.5 ± 0.3"]
    assert arxiv.asked == ["/src/2101.00001v2", "/src/math/0611800"]


def test_the_pdf_is_read_where_there_is_no_latex(arxiv, monkeypatch):
    def read_pdf(path, name):
        return Paper(name=name, kind="pdf", title=path.read_text().split()[1])

    monkeypatch.setattr(reader, "_read_pdf", read_pdf)
    given = ("2101.00002", "2101.00003", "2101.00004", f"{arxiv.address}/own/paper.pdf")
    titles = [read_paper(each).title for each in given]
    assert titles == ["submitted", "made", "wrapped", "own"]


@pytest.mark.parametrize(
    ("identifier", "message"),
    [
        ("2101.09999", "arXiv has no paper 2101.09999"),
        ("2101.00005", "withdrawn"),
        ("2101.00006", "gave a web page"),
        ("2101.00007", "cut short at 100 bytes"),
        ("2101.00008", r"limits requests \(HTTP 429\)"),
    ],
)
def test_what_arxiv_does_not_give(arxiv, tmp_path, identifier, message):
    with pytest.raises(RraError, match=message):
        read_paper(identifier)
    assert identifier == "2101.00005" or not list(tmp_path.glob("papers/*"))


def test_the_command(tmp_path):
    path = str(write(tmp_path, {"a.tex": MAIN % (TABLE * 2 + rb"\input{gone}")}) / "a.tex")
    result = CliRunner().invoke(tables, [path, "--json", "--table", "2"])
    (table,) = json.loads(result.stdout)["tables"]
    assert (table["number"], table["cells"][0]["value"], table["cells"][0]["spread"]) == (
        "2",
        81.5,
        0.3,
    )
    assert result.stderr == "Warning: a.tex:4: gone is missing or outside the paper's folder.\n"
    printed = " ".join(CliRunner().invoke(tables, [path]).stdout.split())
    assert printed.startswith("Table 1 a.tex:")
    assert "Scores [bold]x[/bold]" in printed
    assert "Ours [/red] 81.5 ± 0.3" in printed
    error = CliRunner().invoke(tables, [path, "--table", "9"]).exception
    assert (error.message, error.hint) == ("a.tex has no table 9.", "Its tables are 1, 2.")


def test_a_paper_whose_text_lies_outside_its_folder_is_refused_by_name(tmp_path):
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\begin{document}\input{../other/content}\end{document}"
    )
    with pytest.raises(RraError, match="other/content is missing"):
        read_paper(tmp_path / "main.tex")


def test_a_refusal_is_not_called_a_missing_paper(arxiv, monkeypatch):
    with Served(lambda request: reply(request, 403)) as refusing:
        monkeypatch.setenv("RRA_ARXIV_URL", refusing.address)
        with pytest.raises(RraError, match=r"refused the request \(HTTP 403\)"):
            read_paper("2101.00001")


def test_the_readmes_arxiv_link_is_offered_where_the_code_has_no_paper(tmp_path):
    text = (
        "Builds on [this](https://arxiv.org/pdf/1706.03762v5.pdf) and arXiv:1810.04805.\n"
        "@misc{ours, eprint = {2405.01234}}"
    )
    write(tmp_path, {"README.md": text.encode()})
    [offer] = linked_paper(tmp_path, ["README.md"])
    assert re.findall(r"\d+\.\d+", offer.message) == ["2405.01234", "1706.03762", "1810.04805"]
    assert "--paper 2405.01234" in offer.mend
    assert not list(linked_paper(tmp_path, ["paper.tex", "README.md"]))
