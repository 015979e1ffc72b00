"""The PDF reader, on small papers whose sources stand beside them in `pdfs/`."""

from pathlib import Path

import pypdfium2
import pytest

from rra.base.errors import RraError
from rra.paper.pdf import read_pdf
from rra.records.paper import Paper, Table
from tests.support.papers import drawn

PDFS = Path(__file__).parent / "pdfs"


@pytest.fixture(scope="module")
def paper() -> Paper:
    return read_pdf(PDFS / "two_columns.pdf", "paper.pdf")


@pytest.fixture(scope="module")
def layouts() -> Paper:
    return read_pdf(PDFS / "layouts.pdf", "layouts.pdf")


def table(paper: Paper, number: str) -> Table:
    (found,) = (each for each in paper.tables if each.number == number)
    return found


def values(paper: Paper, number: str) -> dict[str, str | None]:
    cells = table(paper, number).cells
    found = {f"{'/'.join(cell.row)} | {'/'.join(cell.column)}": cell.printed for cell in cells}
    assert len(found) == len(cells)
    return found


def test_title_and_sections(paper: Paper) -> None:
    assert (paper.name, paper.kind) == ("paper.pdf", "pdf")
    assert paper.title == "Sorting Pebbles by Their Sound"
    assert [(s.number, s.title, s.parents, s.appendix) for s in paper.sections[1:]] == [
        (None, "Abstract", (), False),
        ("1", "Introduction", (), False),
        ("2", "Results", (), False),
        ("2.1", "Main comparison", ("Results",), False),
        ("A", "More stones", (), True),
    ]


def test_a_paragraph_is_read_across_columns_with_its_exponents(paper: Paper) -> None:
    _, second = paper.sections[2].passages
    assert second.text == (
        "Our network is trained on all recordings with a learning rate of 10^{−3} and a weight "
        "decay of 5 × 10^{−4} for 200 epochs. Its classification is checked on a well-known set "
        "of stones, as is well-known. The scores of both methods are given by Table 1. They "
        "differ little on the beach, and a good deal in the quarry, where the wind is loud and "
        "the plate is often wet, so that this sentence has to run from the left column to the "
        "right."
    )
    assert str(second.place) == "paper.pdf, page 1"


def test_text_has_no_ligatures_line_numbers_running_heads_or_tables(paper: Paper) -> None:
    texts = {s.title: [(p.text, p.place.page) for p in s.passages] for s in paper.sections}
    assert texts["Abstract"] == [("We find that an efficient filter tells flint from chalk.", 1)]
    assert texts["Main comparison"] == [("Listening is better than weighing on both sites.", 1)]
    assert texts["More stones"] == [("Granite was left out.", 3)]


def test_references(paper: Paper) -> None:
    assert [(each.key, each.title, each.arxiv) for each in paper.references] == [
        ("1", "Weighing small stones with great patience", "1901.00001"),
        ("2", "The sound of chalk", None),
    ]
    assert paper.references[1].text == (
        "Dora Specimen. The sound of chalk. Journal of Cliffs, 4:1–9, 2021."
    )


def test_spanning_headings_and_labels_centred_on_their_rows(paper: Paper) -> None:
    found, first = values(paper, "1"), table(paper, "1")
    assert len(found) == 20
    assert found["Balance/Linear | Beach/Accuracy"] == "71.2 ± 0.4"
    assert found["Balance/Forest | Quarry/F1"] == "0.57"
    assert found["Microphone/Linear | Quarry/Accuracy"] == "70.7 ± 0.8"
    assert found["Microphone/Forest | Quarry/F1"] is None
    assert [(cell.value, cell.spread) for cell in first.cells if cell.bold] == [
        (88.4, 0.1),
        (0.85, None),
    ]
    assert first.stub == ("Sensor", "Method")
    assert first.caption.startswith("Accuracy and F1") and first.caption.endswith("both columns.")
    assert (first.place.page, first.section, first.appendix) == (2, "Main comparison", False)


def test_exponents_marks_and_fractions_do_not_become_digits(paper: Paper) -> None:
    second = table(paper, "2")
    assert second.caption == "Errors of the solvers."
    assert [cell.value for cell in second.cells] == [3.2e-4, 12500, -1.5e5, 1000, 0.25, None]
    assert second.cells[-1].text == "1/2"


def test_a_table_that_cannot_be_read_is_a_warning(paper: Paper) -> None:
    assert [each.number for each in paper.tables] == ["1", "2", "A.1"]
    (warning,) = paper.warnings
    assert warning.startswith("paper.pdf, page 2: Table 3 could not be read.")


def test_a_table_with_no_rules_in_an_appendix(paper: Paper) -> None:
    assert table(paper, "A.1").appendix
    assert values(paper, "A.1") == {
        "Flint | Small": "120",
        "Flint | Large": "35",
        "Chalk | Small": "98",
        "Chalk | Large": "41",
    }


def test_headings_span_by_their_centring_and_sections_label_rows(layouts: Paper) -> None:
    found = values(layouts, "1")
    assert len(found) == 18
    assert found["By weight/Linear | Dry/Flint"] == "11.1"
    assert found["By sound/Linear | Dry/Slate"] == "23.3"
    assert found["By sound/Ours | Wet/Basalt"] == "34.4"
    assert found["By sound/Ours | Mean"] == "33.3"


@pytest.mark.parametrize(
    ("number", "caption", "rows"),
    [
        ("2", "On the left.", {"Low": "41.5", "High": "42.5"}),
        ("3", "On the right.", {"Steel": "43.5", "Glass": "44.5"}),
        ("4a", "Two parts. Depth.", {"Shallow": "51.5", "Deep": "52.5"}),
        ("4b", "Two parts. Width.", {"Narrow": "53.5", "Wide": "54.5"}),
        ("5", "Text runs around it.", {"Quiet": "61.5", "Loud": "62.5"}),
        ("8", "On its side.", {"Ebb": "91.5", "Flood": "92.5"}),
        ("10", "On a turned page.", {"Calm": "93.5", "Gale": "94.5"}),
    ],
)
def test_each_caption_finds_its_body(
    layouts: Paper, number: str, caption: str, rows: dict[str, str]
) -> None:
    assert table(layouts, number).caption == caption
    assert values(layouts, number) == {f"{row} | Score": value for row, value in rows.items()}


def test_cells_of_several_lines(layouts: Paper) -> None:
    assert values(layouts, "VI") == {
        "A linear model on the loudest second | Training time": "71",
        "A linear model on the loudest second | Test accuracy": "72.5 ± 0.5",
        "A forest on the whole recording | Training time": "73",
        "A forest on the whole recording | Test accuracy": "74.5 ± 0.7",
    }


def test_close_columns_and_turned_labels(layouts: Paper) -> None:
    found = values(layouts, "7")
    assert len(found) == 12
    assert found["Dry/Forest | Chalk"] == "82.2"
    assert found["Wet/Linear | Blue slate"] == "83.3"


def test_a_table_goes_on_over_a_page(layouts: Paper) -> None:
    found = values(layouts, "9")
    assert len(found) == 8
    assert (found["Monday | Drops"], found["Thursday | Score"]) == ("17", "4.25")
    assert len(layouts.tables) == 12 and not layouts.warnings


def test_a_table_that_is_drawn_column_by_column(tmp_path: Path) -> None:
    columns = [
        ("Stone", "Flint", "Chalk", "Slate", "Shale"),
        ("Mass", "1.5", "2.5", "3.5", "4.5"),
        ("Colour", "grey", "white", "blue", "brown"),
    ]
    texts = [(100, 80, "Table 1: Stones.")] + [
        (100 + 60 * x, 100 + 12 * y, text)
        for x, column in enumerate(columns)
        for y, text in enumerate(column)
    ]
    paper = read_pdf(drawn(tmp_path / "paper.pdf", texts, rules=(90, 103, 152)), "paper.pdf")
    assert [(cell.row, cell.value) for cell in paper.tables[0].cells if cell.value] == [
        (("Flint",), 1.5),
        (("Chalk",), 2.5),
        (("Slate",), 3.5),
        (("Shale",), 4.5),
    ]


def test_a_number_that_is_struck_out_is_not_part_of_its_correction(layouts: Paper) -> None:
    assert values(layouts, "11") == {
        "Flint | Mass": "3.7",
        "Slate | Mass": None,
        "Chalk | Mass": "12000",
    }


def miscoded(code: str, cell: str) -> str | None:
    """A table's last cell. Font S draws `m` as −, `p` as ± and `d` as a point, and codes each as
    `code`. Font T is an ordinary one."""
    rows = "(Stone) Tj 80 0 Td (Mass) Tj -80 -16 Td (Flint) Tj 80 0 Td (1.5) Tj -80 -12 Td"
    rules = " ".join(f"100 {y} 200 0.4 re f" for y in (710, 695, 665))
    page = f"{rules} BT /T 10 Tf 100 720 Td (Table 1: Stones.) Tj 0 -20 Td {rows} {cell} ET"
    codes = " ".join(f"<{ord(letter):x}> <{code}>" for letter in "mpd")
    names = "/Differences [100 /period 109 /minus 112 /plusminus]"
    font = "/Type /Font /Subtype /Type1 /BaseFont"
    fonts = f"/T << {font} /Times-Roman >> /S << {font} /Helvetica /Encoding << {names} >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R "
        f"/Resources << /Font << {fonts} /ToUnicode 5 0 R >> >> >> >>",
        *(
            f"<< /Length {len(each)} >> stream\n{each}\nendstream"
            for each in (page, f"begincmap 3 beginbfchar {codes} endbfchar endcmap")
        ),
    ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    paper = read_pdf(f"%PDF-1.4\n{body}trailer << /Root 1 0 R >>".encode(), "paper.pdf")
    return values(paper, "1")["Chalk | Mass"]


LABEL = "(Chalk) Tj 80 0 Td"


@pytest.mark.parametrize("code", ["0020", "00a0", "200b", "0009", "0000", "e000", "0032", "002a"])
def test_a_miscoded_minus_is_read_by_its_shape(code: str) -> None:
    assert miscoded(code, f"{LABEL} /S 10 Tf (m) Tj /T 10 Tf (0.57) Tj") == "-0.57"
    assert miscoded(code, f"{LABEL} /S 10 Tf (0.57) Tj") == "0.57"


@pytest.mark.parametrize(
    ("code", "cell"),
    [
        ("0020", "(Chalk ) Tj 80 0 Td /S 10 Tf (m) Tj /T 10 Tf (0.57) Tj"),
        ("0020", "(Chalk ) Tj 80 0 Td /S 10 Tf (m0.57) Tj"),
        ("0020", "/S 10 Tf [(Chalk) -5500 (m0.57)] TJ"),
        ("0020", f"{LABEL} (12) Tj /S 10 Tf (d) Tj /T 10 Tf (345) Tj"),
        ("0020", f"{LABEL} (81) Tj /S 10 Tf (p) Tj /T 10 Tf (100) Tj"),
        ("0036", f"{LABEL} (81) Tj /S 10 Tf (p) Tj /T 10 Tf (0.3) Tj"),
        ("0020", f"{LABEL} (0.57) Tj ET 174 674.3 5 0.5 re f BT"),
    ],
)
def test_a_number_with_a_sign_that_cannot_be_read_has_no_value(code: str, cell: str) -> None:
    assert miscoded(code, cell) is None


def test_a_real_blank_is_no_sign() -> None:
    assert miscoded("0020", "(Chalk ) Tj 78 0 Td ( ) Tj (12 345) Tj") == "12345"


def test_numbers_printed_over_each_other_are_not_read(tmp_path: Path) -> None:
    rows = [("Stone", "Mass"), ("Flint", "1.5"), ("Chalk", "2.5")]
    texts = [(100, 80, "Table 1: Stones.")] + [
        (100 + 60 * x, 100 + 12 * y, text)
        for y, row in enumerate(rows)
        for x, text in enumerate(row)
    ]
    path = drawn(tmp_path / "paper.pdf", [*texts, (162, 114, "7.7")], rules=(90, 103, 128))
    paper = read_pdf(path, "paper.pdf")
    assert not paper.tables
    assert "Table 1 could not be read" in paper.warnings[0]


@pytest.mark.parametrize("recognised", [False, True])
def test_a_scan_is_refused(tmp_path: Path, recognised: bool) -> None:
    guesses = [(50, 50 + 12 * i, "A guess at what this line says.") for i in range(9 * recognised)]
    layer = drawn(tmp_path / "layer.pdf", guesses, invisible=True)
    with pypdfium2.PdfDocument(layer) as pdf, pypdfium2.PdfDocument(PDFS / "layouts.pdf") as source:
        image, page = pypdfium2.PdfImage.new(pdf), pdf[0]
        image.set_bitmap(source[0].render(scale=0.3))
        image.set_matrix(pypdfium2.PdfMatrix().scale(600, 800))
        page.insert_obj(image)
        page.gen_content()
        pdf.save(tmp_path / "scan.pdf")
    with pytest.raises(RraError, match=r"scan\.pdf is scanned"):
        read_pdf(tmp_path / "scan.pdf", "scan.pdf")


def test_an_encrypted_pdf_is_refused() -> None:
    with pytest.raises(RraError, match=r"locked\.pdf is encrypted"):
        read_pdf(PDFS / "locked.pdf", "locked.pdf")


@pytest.mark.parametrize("kept", [0, 9, 20_000])
def test_a_pdf_that_is_cut_short_is_refused(tmp_path: Path, kept: int) -> None:
    (tmp_path / "cut.pdf").write_bytes((PDFS / "layouts.pdf").read_bytes()[:kept])
    with pytest.raises(RraError, match=r"cut\.pdf is a broken PDF"):
        read_pdf(tmp_path / "cut.pdf", "cut.pdf")


def test_too_many_pages_are_refused(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with pypdfium2.PdfDocument.new() as pdf:
        for _ in range(2001):
            pdf.new_page(10, 10).close()
        pdf.save(tmp_path / "long.pdf")
    with pytest.raises(RraError, match="2,001 pages, more than the limit of 2,000") as raised:
        read_pdf(tmp_path / "long.pdf", "long.pdf")
    assert "RRA_MAX_PAGES" in str(raised.value.hint)
    monkeypatch.setenv("RRA_MAX_PAGES", "2001")
    with pytest.raises(RraError, match="has no text"):
        read_pdf(tmp_path / "long.pdf", "long.pdf")
