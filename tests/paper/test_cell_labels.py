import pytest

from rra.paper.cell_labels import label_grid
from rra.paper.celltext import read_cell
from rra.paper.grid import Entry, Grid, Rule
from rra.records.printed import parse_printed


def grid(picture):
    """Rows with `&` between cells; `<` and `^` continue a span, and `---` is a rule."""
    rows, rules = [], []
    for line in picture.strip().splitlines():
        if line.strip().startswith("---"):
            columns = [int(word) for word in line.split()[1:]]
            rules.append(Rule(len(rows), range(*columns) if columns else None))
        else:
            rows.append([cell.strip() for cell in line.split("&")])

    def run(texts, mark):
        return 1 + next((at for at, text in enumerate(texts) if text != mark), len(texts))

    entries = [
        Entry(text, r, c, run([each[c] for each in rows[r + 1 :]], "^"), run(row[c + 1 :], "<"))
        for r, row in enumerate(rows)
        for c, text in enumerate(row)
        if text not in ("<", "^")
    ]
    return Grid(tuple(entries), tuple(rules))


def read(picture):
    cells, _ = label_grid(grid(picture))
    return [f"{' > '.join(c.row)} | {' > '.join(c.column)} | {c.printed}" for c in cells]


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("81.0 ± 0.3", "81.0 ± 0.3"),
        ("81.0%±0.3%", "81.0 ± 0.3"),
        ("81.0 +/- 0.3", "81.0 ± 0.3"),
        ("81.0 (0.3)", "81.0 ± 0.3"),
        ("81.0 (± 0.3)", "81.0 ± 0.3"),
        ("81.0_{0.3}", "81.0 ± 0.3"),
        ("81.0_{±.3}", "81.0 ± .3"),
        ("81.0^{*} (0.3)", "81.0 ± 0.3"),
        ("1.234(5)", "1.234 ± 0.005"),
        ("−3.50", "-3.50"),
        ("+0.40 pp", "0.40"),
        ("1,234,567", "1234567"),
        ("131\u2009476", "131476"),
        ("5.5·10^{4}", "5.5e4"),
        ("5.5 × 10⁻⁴", "5.5e-4"),
        ("2.0E-03", "2.0e-03"),
        ("10^{-3}", "1e-3"),
        ("(5.5 ± 0.2)×10^{3}", "5.5e3 ± 0.2e3"),
        ("3.0·10^{6} ^{+2.9·10^{5}}_{-2.4·10^{5}}", "3.0e6"),
        ("31_{-8}^{+10}", "31"),
        ("36.4 [33.2–39.6]", "36.4"),
        ("81.2 (+1.2)", "81.2"),
        ("81.2 ↑1.2", "81.2"),
        ("81.2 (79.9)", "81.2"),
        ("81.2 (3)", "81.2"),
        ("45 (12%)", "45"),
        ("81.0^{†}", "81.0"),
        ("81.0^{a}", "81.0"),
        ("25.6M", "25.6"),
        ("12 ms", "12"),
        ("30 frames", "30"),
        ("~0.28", "0.28"),
        ("8.80 ± NA", "8.80"),
        ("0 . 912", "0.912"),
        ("− 0 . 9 1 2", "-0.912"),
        ("8 1 . 0 ± 0 . 3", "81.0 ± 0.3"),
        ("81. 0 ( 0 .3 )", "81.0 ± 0.3"),
        ("1 . 2 × 10 - 3", "1.2e-3"),
        ("1.23(4) × 10^{−3}", "1.23e-3 ± 0.04e-3"),
    ],
)
def test_a_number_keeps_its_digits(text, printed):
    content, parsed = read_cell(text), parse_printed(printed)
    assert (content.printed, content.value, content.spread) == (
        printed,
        parsed.value,
        parsed.spread,
    )


@pytest.mark.parametrize(
    "text",
    [
        *("", "–", "n/a", "<0.01", "99+%", "0.61–0.65", "81.0 / 79.2", "0.1, 0.2", "2^{10}"),
        *("3×3", "1h 20m", "1:23", "1.7.0", "97,2", "ResNet-50", "[12]", "1e999", "3 million"),
        *("1.2 ± 0.3e-3", "4.8 (± 1.7)×30", "2n+3", "81.0 79.2"),
        *("1 . 2 3", "0 . 91 0 . 70", "1. 2 layers", "1 . 7 . 0", "1 . 2 × 10 3"),
        *("\ue0000.57", "10^{\ufffd3}", "10^{À3}", "1.2 \ufffd 10^{-3}", "0:57"),
    ],
)
def test_what_is_not_one_number_has_no_value(text):
    assert read_cell(text).value is None


def test_spanning_headers_groups_and_a_numeric_label():
    picture = """
        Model & λ & Cora & < & Wiki
        --- 2 4
        ^ & ^ & Acc & F1 & (%)
        ---
        Net [12] & 0.1 & 81.0 & 79.1 & 60.5
        & 1.0 & 82.0 & 80.2 & 61.5
    """
    assert read(picture)[3:] == [
        "Net [12] > λ = 1.0 | Cora > Acc | 82.0",
        "Net [12] > λ = 1.0 | Cora > F1 | 80.2",
        "Net [12] > λ = 1.0 | Wiki > (%) | 61.5",
    ]
    assert label_grid(grid(picture))[1] == ("Model", "λ")


def test_headings_without_spans_cover_what_repeats_below():
    assert read("& Cora & & & Wiki \n & P & R & P & R \n A & 1.1 & 2.2 & 3.3 & 4.4") == [
        "A | Cora > P | 1.1",
        "A | Cora > R | 2.2",
        "A | Wiki > P | 3.3",
        "A | Wiki > R | 4.4",
    ]


def test_a_line_ends_the_last_section():
    picture = """
        Method & Acc
        ---
        Linear & <
        A & 71.5
        ---
        Deep & <
        B & 72.5
        ---
        Ours & 73.5
    """
    assert read(picture) == [
        "Linear > A | Acc | 71.5",
        "Deep > B | Acc | 72.5",
        "Ours | Acc | 73.5",
    ]


def test_a_header_in_the_middle_starts_a_new_part():
    picture = """
        n & 10 & 100
        ---
        A & 0.31 & 1.38
        B & 0.41 & 1.48
        ---
        noise & 0.1 & 0.2
        ---
        A & 8.35 & 9.15
    """
    assert read(picture)[1:5:3] == ["n > A | 100 | 1.38", "noise > A | 0.1 | 8.35"]


def test_a_label_in_the_middle_of_its_rows():
    picture = (
        "Set & Net & Acc \n --- \n & a & 1.1 \n X & b & 2.2 \n & c & 3.3 \n --- \n Z & a & 4.4"
    )
    assert [each.partition(" |")[0] for each in read(picture)] == [
        "X > a",
        "X > b",
        "X > c",
        "Z > a",
    ]


def test_parts_side_by_side():
    picture = "Task & Score & Task & Score \n --- \n Pong & 20.5 & Chess & 11.5"
    assert read(picture) == ["Pong | Score | 20.5", "Chess | Score | 11.5"]


def test_a_blank_is_not_a_tick():
    picture = "Net & Aug & Acc \n --- \n A & ✓ & 81.5 \n B & & 79.5"
    assert read(picture) == ["A > Aug ✓ | Acc | 81.5", "B | Acc | 79.5"]


def test_a_result_is_never_taken_for_a_label():
    picture = "Fit & a & b & Link \n --- \n R & 5.47 & 9.36 & logit \n R & 3.32 & 5.85 & probit"
    assert read(picture)[:2] == ["R > logit | a | 5.47", "R > logit | b | 9.36"]


def test_spreads_set_apart_rejoin_their_values():
    assert read("& Acc & < & < \n --- \n A & 81.0 & ± & 0.3") == ["A | Acc | 81.0 ± 0.3"]
    assert read("& Acc \n --- \n A & 81.0 \n & (0.3)") == ["A | Acc | 81.0 ± 0.3"]


def test_a_pair_is_split_only_where_the_heading_names_its_halves():
    assert read("& Error (val/test) & Acc \n --- \n A & 1.5 / 2.5 & 3.5 / 4.5") == [
        "A | Error (val) | 1.5",
        "A | Error (test) | 2.5",
        "A | Acc | None",
    ]


def test_decimal_commas_in_a_table_that_uses_them():
    assert read("& x & y \n --- \n A & 97,2 & 0,125") == ["A | x | 97.2", "A | y | 0.125"]
    assert read_cell("60.000", decimal_comma=True).value is None
    assert read_cell("60.000").value == 60


def test_an_empty_grid():
    assert label_grid(Grid(())) == ((), ())


def test_a_wide_table_folded_under_itself():
    picture = "T & 10 & 1 \n Loss & 1.31 & 0.21 \n T & 0.1 & 0.01 \n Loss & 0.16 & 0.13"
    assert read(picture)[1:3] == ["Loss | 1 | 0.21", "Loss | 0.1 | 0.16"]
