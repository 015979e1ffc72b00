"""Near relatives of Markdown rewritten as Markdown, line for line, so that places stay true."""

import re
from html import unescape

_UNDERLINE = re.compile(r"([=\-~^\"'#*+`_.:])\1{2,}\s*")
UNDECODED = "[A formula stands here, which the converter did not decode.]"


def without_front_matter(lines: list[str]) -> tuple[list[str], str | None]:
    """The lines with their YAML block blanked, and the title that it gives."""
    ends = (at for at, line in enumerate(lines) if at and line.rstrip() in ("---", "..."))
    end = next(ends, 0) if lines[0].rstrip() == "---" else 0
    if not end or not re.match(r"[\w-]+\s*:|#", next(filter(str.strip, lines[1:]), "")):
        return lines, None
    import yaml

    try:
        fields = yaml.load("\n".join(lines[1:end]), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = {}
    if not isinstance(fields, dict):
        return lines, None
    title = fields.get("title")
    return [""] * (end + 1) + lines[end + 1 :], title if isinstance(title, str) else None


def with_fixed_tables(lines: list[str]) -> list[str]:
    """A row of dashes that is miscounted or mistyped still marks a table to a reader."""
    fixed = list(lines)
    for at in range(1, len(lines)):
        line, header = lines[at], lines[at - 1]
        if "|" not in header or "|" not in line or len(line) > 5000:
            continue
        is_first = at < 2 or "|" not in lines[at - 2]
        if is_first and re.search("[-–—=]", line) and not re.search(r"[^-–—=:|+>\s]", line):
            cells = re.split(r"(?<!\\)\|", header.strip("> \t").removeprefix("|").removesuffix("|"))
            fixed[at] = header[: len(header) - len(header.lstrip("> \t"))] + "|-" * len(cells) + "|"
    return fixed


def from_converters(lines: list[str]) -> list[str]:
    """MinerU boxes an algorithm in HTML, and Docling leaves a comment for a formula."""
    out, start = list(lines), None
    for at, line in enumerate(lines):
        if line.strip() == "<!-- formula-not-decoded -->":
            out[at] = UNDECODED
        elif re.fullmatch(r'<div class="mineru-algorithm"[^<>]*>\s*', line):
            start = at
        elif start is not None and line.strip() == "</div>":
            steps = (unescape(each).rstrip() for each in lines[start + 1 : at])
            out[start : at + 1], start = ["``````", *steps, "``````"], None
    return out


def from_restructured(lines: list[str]) -> list[str]:
    out, styles, at = [*lines, ""], [], 0
    while at < len(lines):
        line, following = lines[at], out[at + 1]
        if line.strip() and _UNDERLINE.fullmatch(following) and not _UNDERLINE.fullmatch(line):
            is_overlined = at > 0 and lines[at - 1].strip() == following.strip()
            style = (following[0], is_overlined)
            if style not in styles:
                styles.append(style)
            out[at - is_overlined] = out[at + 1] = ""
            out[at] = f"{'#' * min(6, styles.index(style) + 1)} {line.strip()}"
            at += 1
        elif re.match(r"\s*\.\. (code|sourcecode|parsed-literal)|(?!\s*\.\. ).*::\s*$", line):
            at = _fence(lines, out, at)
        elif caption := re.match(r"\s*\.\. table::(.*)", line):
            out[at] = f"Table: {caption[1]}" if caption[1].strip() else ""
        elif re.match(r"\s*\.\. |\s+:[\w-]+:( |$)", line) or _UNDERLINE.fullmatch(line):
            out[at] = ""
        else:
            out[at] = re.sub(r"`([^`<]+?)\s*<([^>]+)>`__?", r"[\1](\2)", line.lstrip())
            out[at] = re.sub(r":math:`(.+?)`", r"$\1$", out[at])
        at += 1
    return out


def _fence(lines: list[str], out: list[str], at: int) -> int:
    """Fence the indented block after line `at`, in the blank lines around it."""
    indent = len(lines[at]) - len(lines[at].lstrip())
    out[at] = "" if lines[at].lstrip().startswith(("..", "::")) else lines[at].strip()[:-1]
    block: list[int] = []
    for index in range(at + 1, len(lines)):
        if lines[index][: indent + 1].strip():
            break
        if not block and re.match(r"\s+:[\w-]+:", lines[index]):
            out[index] = ""
        elif lines[index].strip():
            block.append(index)
    if not block or out[block[0] - 1].strip() or out[block[-1] + 1].strip():
        return at
    margin = min(len(lines[index]) - len(lines[index].lstrip()) for index in block)
    for index in block:
        out[index] = lines[index][margin:]
    out[block[0] - 1] = out[block[-1] + 1] = "``````"
    return block[-1] + 1
