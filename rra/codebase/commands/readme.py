"""The commands of a README, each with the words that introduce it and the output that it shows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rra.codebase.commands.calls import Calls
from rra.codebase.commands.command import Command
from rra.codebase.shell import is_shell

_PROMPT = re.compile(r"^\s*(?:\([\w.-]+\)\s*)?(?:[\w.-]+@[\w.:~/-]+\s*)?(?:[$%❯>]\s+|!\s*)")
# No command starts so.
_PRINTED = re.compile(
    r"\s*(?:(?!Rscript)[A-Z][a-z]+\b(?![=./])|[\w ./@-]+: |[\d=*|-]|\.\.\.|[{\[]\S)"
)
_FENCE = re.compile(r"\s*(?:[-*>]\s+|\d+\.\s+)?(`{3,}|~{3,})([^`]*)$")
_OTHER_LANGUAGES = re.compile(r"(?i)\s*\{?(?:bibtex|bib|tex|latex|ya?ml|toml|docker\w*|diff)\b")
# In reStructuredText, these open a block of code, however little it is indented.
_LITERAL = re.compile(r"(?!\.\. ).*::\s*|\.\. (?:code|code-block|sourcecode)::.*")
_SHOWS = re.compile(r"(?i)output|print|\bsee\b|result|expect|\bget\b|\bgives?\b|yield|produce|show")
_SHELL_WORDS = re.compile(
    r"(?:cd|pip\d?|conda|git|source|export|wget|curl|mkdir|cat|ls|unzip|tar|docker|sudo|for|done"
    r"|python[\d.]*|bash|sh|make|Rscript)\b"
)
_RUNNING_PRINTS = re.compile(r"(?i)\b(?:run|execut)\w*\b.*\b(?:outputs?|prints?)\b")
_SCRIPT = re.compile(r"(?<![\w./-])\w[\w./-]*\.py\b")
# In prose. Of plain words only one is an argument, since more would make a sentence.
_BARE = re.compile(
    r"\s*(?:\$ )?python[\d.]* \S+\.py"
    r"(?: +[a-zA-Z]+)?(?: +[a-zA-Z]*[\d_./=][\w./=-]*+(?<![a-z\d]\.))*(?: +-.*)?\s*$"
)
_CITATION = re.compile(r"\s*@\w+\s*\{")
_CHOICES = re.compile(
    r"`(\{\w+\}|<\w+>)`(?: is| (?:can|may|must|should) be|:)(?: one of| either)?:? (?=`)"
)
_CHOICE = re.compile(r"(?:^|, |/ ?|\bor |\band )`([A-Za-z][\w.+-]*)`")
_SOURCE = re.compile(r"\s*(?:>>> |import \w|from [\w.]+ import |def \w+\()")


@dataclass
class _Block:
    heading: str
    remark: str  # the prose since the last block
    is_inline: bool = False
    lines: list[tuple[int, str]] = field(default_factory=list)


def _blocks(text: str) -> Iterator[_Block]:
    """Fenced, indented and inline code. Indentation also marks code in reStructuredText."""
    text = re.sub(r"(?s)<!--.*?-->", lambda found: "\n" * found[0].count("\n"), text)
    lines = text.split("\n")
    heading, fence, is_wanted, is_literal = "", "", True, False
    prose: list[str] = []
    block: _Block | None = None
    for number, line in enumerate(lines, 1):
        if fence and block:
            if not line.strip().startswith(fence):
                block.lines.append((number, line))
                continue
            if is_wanted:
                yield block
            block, fence, prose = None, "", []
            continue
        opening = _FENCE.match(line)
        is_indented = line.startswith(("    ", "\t")) and not re.match(r"\s*[-*] |.*`", line)
        is_indented = is_indented or (is_literal and line.startswith(" "))
        if line.strip() and not line.startswith((" ", "\t")):
            is_literal = bool(_LITERAL.fullmatch(line))
        if block and not (is_indented or not line.strip()):
            yield block
            block, prose = None, []
        if opening:
            block, fence = _Block(heading, " ".join(prose[-2:])), opening[1]
            is_wanted = not _OTHER_LANGUAGES.match(opening[2])
        elif block or (is_indented and line.strip()):
            block = block or _Block(heading, " ".join(prose[-2:]))
            block.lines.append((number, line))
        elif line.startswith("#") or re.fullmatch(r"[=~-]{3,}\s*", "".join(lines[number:][:1])):
            heading, prose = line.strip("# ") or heading, []
        elif re.search(r"\w", line):
            spans = re.findall(r"`+([^`]+)`+|<code>(.+?)</code>", line)
            said = re.sub(r"`+[^`]+`+|<code>.+?</code>|\]\([^)]*\)", _name_in, line).strip(" -*|")
            is_bare = _BARE.match(line)
            for span in [line] if is_bare else map("".join, spans):
                if " " in span.strip() or span.startswith("./"):
                    remark = said if said and not is_bare else " ".join(prose[-1:])
                    yield _Block(heading, remark, True, [(number, span)])
            prose.append(said)
    if block and (is_wanted or not fence):
        yield block


def _name_in(span: re.Match[str]) -> str:
    """Methods and datasets are often set as code. A folder named `output` shows no output."""
    name = re.fullmatch(r"(?:`+|<code>)([A-Za-z][\w+-]*)(?:`+|</code>)", span[0])
    return name[1] if name and not _SHOWS.search(name[1]) else " "


def readme_commands(text: str, reader: Calls) -> list[Command]:
    found: list[Command] = []
    awaiting = False  # the last block had one command, and did not show its output
    heading, lines = "", text.split("\n")
    lasting = reader.variables.copy()  # what was set for one section's commands ends with it
    for block in _blocks(text):
        if _CITATION.match("\n".join(line for _, line in block.lines)):
            continue
        if block.heading != heading:
            heading, reader.made = block.heading, []
        if found and block.heading != found[-1].heading:
            awaiting, reader.variables = False, lasting.copy()
        block.lines = _continued(block.lines)
        calls = reader.read(_typed(block), block.lines[0][0]) if block.lines else []
        if not calls and not (found and block.heading == found[-1].heading):
            lasting = reader.variables.copy()
        if not calls and not awaiting and (told := _told(block, lines, reader)):
            found.append(told)
        starts = sorted({call.number for call in calls})
        afterword = _afterword(block, lines) if calls else ""
        for call in calls:
            later = next((start for start in starts if start > call.number), None)
            below = [(n, line) for n, line in block.lines if call.number <= n < (later or n + 1)]
            number, output = _output(below[1:], is_continued=below[0][1].rstrip().endswith("\\"))
            is_alone = sum(each.number == call.number for each in calls) == 1
            said = replace(call, heading=block.heading, afterword=afterword, output_number=number)
            remark = " ".join(filter(None, [block.remark, call.remark]))
            found.append(replace(said, remark=remark, output=output if is_alone else ""))
        if calls:
            awaiting = len(calls) == 1 and not found[-1].output
        elif awaiting and not block.is_inline:
            awaiting = False
            if not block.remark or _SHOWS.search(block.remark):
                number, output = _output(block.lines, is_continued=False)
                found[-1] = replace(found[-1], output=output, output_number=number)
    return _filled([c for c in found if c.whole or c.block not in reader.joined], lines)


def _filled(commands: list[Command], lines: list[str]) -> list[Command]:
    """A section may list what a blank stands for: “where `{method}` is `a`, `b` or `c`”."""
    choices: dict[str, dict[str, list[str]]] = {}  # by heading, and then by blank
    for each in commands:
        # The rest of the command's paragraph or item, and the paragraph after its block.
        below = "\n".join(lines[each.number - 1 :][:20])
        beside = re.split(r"\n\s*(?:\n|[-*] |\d+\. )", below)[0]
        said = " ".join(f"{beside} . {each.afterword}".split())
        for found in _CHOICES.finditer(said):
            sentence = re.split(r"\.(?: |$)|;|`[{<]", said[found.end() :])[0]
            if len(values := _CHOICE.findall(sentence)) > 1 and found[1] in each.line:
                choices.setdefault(each.heading, {}).setdefault(found[1], values)
    filled: list[Command] = []
    for each in commands:
        ways = [each]
        for blank, values in choices.get(each.heading, {}).items():
            if blank in each.line and not each.whole:
                texts = (way.line.replace(blank, value) for way in ways for value in values)
                ways = [replace(each, line=text, output="", output_number=0) for text in texts]
        filled += ways
    return filled


def _typed(block: _Block) -> str:
    """The block's shell, line for line, with no prompts and none of the output that it shows."""
    lines = [line for _, line in block.lines]
    has_prompts = any(line.lstrip().startswith("$ ") for line in lines)
    has_document = any(re.search(r"<<-? ?['\"]?\w", line) for line in lines)
    typed: list[str] = []
    for line in lines:
        if has_document or (typed and typed[-1].endswith("\\")):
            typed.append(line.rstrip().removeprefix("$ "))
        elif _PROMPT.match(line):
            typed.append(_PROMPT.sub("", line).rstrip())
        else:
            is_printed = _PRINTED.match(line) or (has_prompts and not re.match(r"\s|#|done", line))
            typed.append("" if is_printed and not _SHELL_WORDS.match(line) else line.rstrip())
    if is_shell(text := "\n".join(typed)):
        return text
    joined = re.split(r"(?<!\\)\n", text)  # `false` stands for a line that cannot be read
    return "\n".join(x if is_shell(x) else "false" + "\n" * x.count("\n") for x in joined)


def _afterword(block: _Block, lines: list[str]) -> str:
    """The paragraph after a block, unless it leads to something else."""
    rest = "\n".join(lines[block.lines[-1][0] :][:20]).lstrip("`~ \n")
    paragraph = rest.partition("\n\n")[0].strip()
    is_lead = paragraph.endswith(":") or re.search(r"(?m)^\s*(?:[#|]|```|Table\b)", paragraph)
    return "" if block.is_inline or is_lead else " ".join(paragraph.split())


def _told(block: _Block, lines: list[str], reader: Calls) -> Command | None:
    """Words can stand for the command: “Running fit.py gives this output”."""
    if block.is_inline or not _RUNNING_PRINTS.search(block.remark):
        return None
    number, output = _output(block.lines, is_continued=False)
    if not output or any(_SOURCE.match(line) for _, line in block.lines):
        return None
    prose: list[tuple[int, str]] = []
    above = block.lines[0][0] - 1
    above -= bool(_FENCE.match(lines[above - 1]))
    for at in range(above, 0, -1):
        if len(prose) == 2 or _FENCE.match(lines[at - 1]):
            break
        if lines[at - 1].strip():
            prose.append((at, lines[at - 1]))
    named = {name: at for at, line in prose for name in _SCRIPT.findall(line)}
    calls = [call for name, at in named.items() for call in reader.read(f"python {name}", at)]
    if len(named) != 1 or not calls or not calls[0].script:
        return None
    said = replace(calls[0], heading=block.heading, remark=block.remark)
    return replace(said, output=output, output_number=number)


def _continued(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Options are often set on lines of their own, with no backslash before them."""
    following = [*(line for _, line in lines[1:]), ""]
    return [
        (number, line.rstrip(" \\") + " \\" if re.match(r"\s*\[?--[a-z]", after) else line)
        for (number, line), after in zip(lines, following, strict=False)
    ]


def _output(lines: list[tuple[int, str]], *, is_continued: bool) -> tuple[int, str]:
    """The lines up to the next command, and the number of the first."""
    kept: list[tuple[int, str]] = []
    for number, line in lines:
        if is_continued:
            is_continued = line.rstrip().endswith("\\")
        elif _SHELL_WORDS.match(_PROMPT.sub("", line).strip()) or line.lstrip().startswith("$ "):
            break
        else:
            kept.append((number, "" if line.lstrip().startswith("#") else line))
    text = "\n".join(line for _, line in kept)
    return (kept[0][0], text) if text.strip() else (0, "")
