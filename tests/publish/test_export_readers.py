"""What an export reads in people's files: keys, and whom to credit."""

import io
import json

import pytest

from rra.base.errors import RraError
from rra.base.keys import keys_in
from rra.publish.export.credits import Author, Stated, gather, given
from rra.publish.export.keys import refuse_keys
from rra.publish.export.output import ExportOutput, File

DRAWN = "q7Lw2Zp9Xc4Vb8Nm" * 6
HEX = "3f9a0c7e51b2d864" * 4
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("key = 'sk-" + f"ant-api03-{DRAWN}'", "an Anthropic key"),
        ("OPENAI_API_KEY=sk-" + f"proj-{DRAWN}", "an OpenAI key"),
        ('"source": "x\\ngh' + f'p_{DRAWN[:36]}\\n"', "a GitHub token"),
        ("id: AK" + "IA" + DRAWN[:16].upper(), "an AWS access key"),
        (f"aws_secret_access_key = {DRAWN[:40]}", "a secret"),
        ("?key=AI" + f"za{DRAWN[:35]}&q=1", "a Google API key"),
        (f"{PEM}\n{DRAWN}", "a private key"),
        (f'wandb.login(key="{HEX[:40]}")', "an API key"),
        (f'os.environ["WANDB_API_KEY"] = "{HEX[:40]}"', "an API key"),
        (f'{{"token": "{DRAWN[:30]}"}}', "a token"),
        (f"git clone https://me:{DRAWN[:9]}@example.org/a", "a password in a URL"),
    ],
    ids=lambda each: each if each.startswith(("a ", "an ")) else "",
)
def test_a_key_is_found_with_its_line(text, kind):
    for encoding in ("utf-8", "utf-16", "utf-16-be"):
        found = keys_in(io.BytesIO(f"one\r\ntwo\r\n{text}\r\n".encode(encoding)).read)
        assert [(key.line, key.kind) for key in found] == [(3, kind)]


@pytest.mark.parametrize(
    "text",
    [
        f"tokenizers==0.1 --hash=sha256:{HEX}",
        "token = hf" + "_" + "x" * 34,
        "api_key = 'YOUR_API_KEY_0123456789abcdef'",
        "token = tokenizer_for_gpt2_and_t5_v2",
        "api_key = os.environ['OPENAI_API_KEY']",
        f"task-{DRAWN[:40]}",
        f'if line.startswith("{PEM}"):',
        "postgres://user:password@localhost https://me:${TOKEN}@example.org",
        "ASIAGLKVMNPQRSTWYCDE",
    ],
)
def test_what_only_looks_like_a_key_passes(text):
    assert list(keys_in(io.BytesIO(text.encode()).read)) == []


def test_a_key_can_be_allowed_and_the_users_own_is_known():
    line = f"token = '{DRAWN}'".encode()
    tree = {"src/a.py": File(line + b"  # pragma: allowlist secret"), "log": File(b"-" + line)}
    refuse_keys(ExportOutput(tree, ""), [])
    with pytest.raises(RraError, match="b:1: a secret of your environment"):
        refuse_keys(ExportOutput(tree | {"b": File(b"plain words only")}, ""), ["plain words only"])


def credited(files, by_file=None):
    read = {
        name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()
    }
    return gather(Stated(), read.get, by_file, "git@example.org:a/b", is_written=False)


def test_zenodos_metadata_fills_what_the_citation_lacks():
    zenodo = {"creators": [{"name": "Other, A"}], "license": {"id": "gpl-3.0-or-later"}}
    cff = "authors:\r\n- {name-particle: van, family-names: Été, given-names: Jo}\r\n- name: A Lab"
    files = {"src/.zenodo.json": json.dumps(zenodo), "src/CITATION.cff": cff.encode("utf-16")}
    credits = credited(files, "GPL-3.0")
    assert credits.authors == (Author("van Été", "Jo"), Author("A Lab"))
    assert (credits.licences, credits.code.url) == (("GPL-3.0-or-later",), "")


@pytest.mark.parametrize("text", ["a: [", "- a list", "authors: [{name: 'TO FILL IN: x'}, {}]"])
def test_what_cannot_be_read_stays_open(text):
    assert len(credited({"CITATION.cff": text, "src/.zenodo.json": text}).open) == 3


def test_a_licence_in_doubt_stays_open():
    disputed = credited({"src/CITATION.cff": "license: MIT"}, "GPL-3.0")
    assert "is GPL-3.0, and its metadata says MIT" in disputed.open[1].how
    assert "'MIT.' in src/CITATION.cff" in credited({"src/CITATION.cff": "license: MIT."}).notes[0]
    assert "src/LICENSE is not a text that rra knows" in credited({}, "LICENSE").open[1].how


def test_an_author_is_read_from_one_flag():
    stated = given(["Ré, Ana <a@example.org> https://orcid.org/0000-0002-1825-0097"], None, None)
    assert stated.authors == (Author("Ré", "Ana", "", "0000-0002-1825-0097", "a@example.org"),)
