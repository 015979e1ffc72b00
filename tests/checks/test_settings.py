"""The settings that a paper states."""

import pytest

from rra.checks.alignment.settings import stated_settings
from rra.paper.reader import read_paper


@pytest.fixture
def stated(tmp_path):
    def read(text):
        (tmp_path / "paper.md").write_text(f"# A study\n\n## Setup\n\n{text}\n")
        return stated_settings(read_paper(tmp_path / "paper.md"))

    return read


@pytest.mark.parametrize(
    "spelt", ["5e-4", "0.0005", ".0005", "5·10^{-4}", "5×10−4", "5 x 10⁻⁴", r"$5\times10^{-4}$"]
)
def test_spellings_of_a_number(stated, spelt):
    assert [each.value for each in stated(f"The learning rate is {spelt}.")] == [0.0005]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We apply 50% dropout and ten trees.", {"dropout": 0.5, "trees": 10}),
        ("We train for 10k steps with batches of 1,000.", {"iterations": 1e4, "batch size": 1000}),
        ("We use a batch size of 32 and 10 epochs.", {"batch size": 32, "epochs": 10}),
        (
            "The learning rate and momentum are 0.1 and 0.9, respectively.",
            {"learning rate": 0.1, "momentum": 0.9},
        ),
        (
            "The learning rate is divided by 10 every 30 epochs, after a warm-up of 5 epochs.",
            {"warm-up": 5},
        ),
        ("We use early stopping.", {"early stopping": True}),
        ("We use Adam and no weight decay.", {}),
        ("We searched the learning rate in {0.1, 0.01} and chose 0.01.", {"learning rate": 0.01}),
        ("Smith et al. train for 90 epochs, whereas we train for 30 epochs.", {"epochs": 30}),
        ("Following Smith et al., we train for 90 epochs.", {"epochs": 90}),
        ("The baseline is trained for 50 epochs.", {}),
        ("We also tried a batch size of 8.", {}),
        ("Training for one epoch takes 3 s, and 95% of test images are right.", {}),
    ],
)
def test_what_the_main_experiments_used(stated, text, expected):
    found = stated(text)
    assert {each.name: each.value for each in found if each.is_own} == expected


@pytest.mark.parametrize(
    "text",
    [
        "We train for 200 epochs on Reef and 100 on Dune.",
        "For Reef we train for 200 epochs, while for Dune we train for 100 epochs.",
        "On Reef and Dune we train for 200 and 100 epochs, respectively.",
        "| Setting | Reef | Dune |\n|---|---|---|\n| Epochs | 200 | 100 |",
        "| Dataset | Epochs |\n|---|---|\n| Reef | 200 |\n| Dune | 100 |",
    ],
)
def test_scope(stated, text):
    assert [(each.value, each.scope) for each in stated(text)] == [
        (200, ("Reef",)),
        (100, ("Dune",)),
    ]


def test_words_and_place(stated):
    (found,) = stated("It is small. We train it\nfor 20 epochs. That is all.")
    assert (found.quote, str(found.place)) == ("We train it for 20 epochs.", "paper.md:6")
