"""The one parser of shell: a text as its simple commands, with what is plain worked out."""

import re
import shlex
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, zip_longest
from typing import Literal

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

SHELL_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch")
# These start the command that follows their own options.
WRAPPERS = {"time", "nohup", "env", "exec", "nice", "timeout", "stdbuf", "xvfb-run", "srun"}
WRAPPERS |= {"sbatch", "mpirun", "mpiexec", "uv", "poetry", "pipenv", "pdm", "conda", "pixi"}

_BASH = Language(tree_sitter_bash.language())
_MOST_TURNS = 400  # of all loops together
_MOST_COMBINED = 100  # turns of a sample, for combinations of words that are no numbers
_NUMBER = re.compile(r"-?[\d.]+(?:[eE][-+]?\d+)?")
_LONGEST_VALUE = 4000
# For the reader to fill in. The grammar would take them for redirections and pipes.
_PLACEHOLDER = re.compile(rb"<[A-Za-z][\w ./|-]*(?<! )>|(?<=\w)\|(?=\w+(?:[|\]}]| -|$))", re.M)
_VARIABLE = re.compile(r"\$\{(\w+)(?:(\[@\])|:?-([^{}$`]*))?\}|\$(\w+)")
_IN_TURN = {"program", "list", "do_group", "compound_statement"}


@dataclass(frozen=True)
class Word:
    text: str  # without its quotes
    start: int
    end: int

    @property
    def varies(self) -> bool:
        """Whether the shell, the run's seed or the reader fills it in."""
        return bool(
            re.search(r"[$`]|\{\w*\}|<.+>|^\.\.\.$|^\[[A-Za-z-]|^[A-Za-z]\w*\]$", self.text)
        )


@dataclass(frozen=True)
class Step:
    """A simple command. One with no words stands for text that could not be parsed."""

    words: tuple[Word, ...] = ()
    text: str = ""  # with known variables put in, and with no redirection
    number: int = 0  # its first line
    settings: Mapping[str, str] = field(default_factory=dict)  # assigned before its first word
    exported: Mapping[str, str] = field(default_factory=dict)  # by earlier lines
    remark: str = ""  # the comment beside or above it
    writes: tuple[str, ...] = ()  # the files that its output is sent to
    is_fed: bool = False  # by a pipe, a file or a here-document
    feeds: str = ""  # the program that its output is piped to
    in_background: bool = False
    is_sure: bool = True  # it runs, and nothing that it is given is computed on the way
    is_sample: bool = (
        False  # of nested loops too large to unroll, of which only some turns are given
    )

    @property
    def program(self) -> str:
        return self.words[0].text if self.words else ""


@dataclass
class Variables:
    values: dict[str, str] = field(default_factory=dict)
    exported: set[str] = field(default_factory=set)
    computed: set[str] = field(default_factory=set)  # only a run would give their values

    def copy(self) -> "Variables":
        return Variables(dict(self.values), set(self.exported), set(self.computed))


def steps_of(text: str, variables: Variables | None = None, *, unroll: int = 0) -> list[Step]:
    """Runs nothing, and updates `variables`.

    With `unroll`, a `for` loop's body is given for each word. Where a loop and those within it
    would give more steps than that, they give a sample: every name, and the first and last
    of a list of numbers, but not every combination.
    """
    reader = _Reader(text, variables or Variables(), unroll)
    found: list[Step] = []
    try:
        for step in reader.read(_parse(text), Step()):
            found.append(step)
    except RecursionError:
        reader.is_cut = True
    return [replace(step, is_sure=False) for step in found] if reader.is_cut else found


def is_shell(text: str) -> bool:
    return not _parse(text).has_error


def quoted_in(text: str) -> list[str]:
    """Its strings and here-documents, in which a command can be handed to another program."""
    kinds = ("string", "raw_string", "heredoc_body")
    nodes = (node for node in _descendants(_parse(text)) if node.type in kinds)
    return [
        re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", text[n.start_byte : n.end_byte]) for n in nodes
    ]


def only_code(text: str) -> str:
    """Without comments and here-documents. Every line keeps its number."""
    pieces, done = [], 0
    for node in _descendants(_parse(text)):
        if node.type in ("comment", "heredoc_body") and node.start_byte >= done:
            breaks = text.count("\n", node.start_byte, node.end_byte)
            pieces += [text[done : node.start_byte], "\n" * breaks]
            done = node.end_byte
    return "".join([*pieces, text[done:]])


def _parse(text: str) -> Node:
    """One byte stands for each character, so that the tree's positions are those of the text."""
    source = text.encode("ascii", "replace").replace(b"\\\r\n", b" \\\n").replace(b"\r", b" ")
    masked = bytearray(_PLACEHOLDER.sub(lambda found: b"_" * len(found[0]), source))
    root = Parser(_BASH).parse(bytes(masked)).root_node
    # After a pipe of three commands, the grammar can read the next lines as more arguments.
    ends = [
        first.end_byte
        for node in _descendants(root)
        if node.type == "command"
        for first, second in pairwise(each for each in node.children if each.type != "comment")
        if b"\n" in masked[first.end_byte : second.start_byte].replace(b"\\\n", b"")
    ]
    for end in ends:
        masked[end] = ord(";")
    return Parser(_BASH).parse(bytes(masked)).root_node if ends else root


def _descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (each := pending.pop())
        pending += reversed(each.children)


def split(text: str) -> list[str]:
    """As `shlex.split`, which is slow, and a sweep has many words."""
    return shlex.split(text) if re.search(r"""["'\\]""", text) else re.findall(r"[^ \t\r\n]+", text)


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return " ".join(split(text))
    return text


class _Reader:
    """Each method gets `around`: a step with what the enclosing statements say of those within."""

    def __init__(self, text: str, variables: Variables, unroll: int) -> None:
        self._text, self._variables, self._unroll = text, variables, unroll
        self._breaks = [found.end() for found in re.finditer("\n", text)]
        self._lines = text.split("\n")
        self._turns, self.is_cut = 0, False
        self._mode: Literal["outside", "count", "all", "sample"] = "outside"  # of any loop
        self._sampled: set[int] = set()  # the loops that have been met
        self._combined = 0

    def _source(self, node: Node | None) -> str:
        return self._text[node.start_byte : node.end_byte] if node else ""

    def read(self, node: Node, around: Step) -> Iterator[Step]:
        if node.type in ("command", "test_command", "unset_command"):
            yield from self._command(node, around, ())
        elif node.type == "redirected_statement":
            yield from self._redirected(node, around)
        elif node.type == "pipeline":
            parts = [each for each in node.named_children if each.type != "comment"]
            for at, (part, after) in enumerate(zip(parts, [*parts[1:], None], strict=True)):
                feeds = "".join(self._source(after).split()[:1]) or around.feeds
                is_fed = at > 0 or around.is_fed
                yield from self.read(part, replace(around, feeds=feeds, is_fed=is_fed))
        elif node.type == "for_statement":
            is_outermost = self._unroll and self._mode == "outside"
            yield from self._nest(node, around) if is_outermost else self._loop(node, around)
        elif node.type == "variable_assignment":
            yield from self._within(node)
            self._assign(node, around)
        elif node.type in ("declaration_command", "variable_assignments"):
            for child in node.named_children:
                yield from self.read(child, around)
                if re.match(r"export|declare -\w*x", self._source(node)):
                    self._variables.exported.add(self._source(child).partition("=")[0])
        else:
            unsure = replace(around, is_sure=False)
            if node.is_error:
                yield replace(unsure, number=bisect(self._breaks, node.start_byte) + 1)
            inner = around if node.type in _IN_TURN else unsure
            for child, after in zip_longest(node.children, node.children[1:]):
                inner = unsure if child.type == "||" else inner
                is_left = after is not None and after.type == "&"
                if child.is_named:
                    yield from self.read(
                        child, replace(inner, in_background=True) if is_left else inner
                    )

    def _within(self, node: Node) -> Iterator[Step]:
        """The commands whose output is a part of a word."""
        for child in node.children if re.search("[(`]", self._source(node)) else ():
            if child.type in ("command_substitution", "process_substitution"):
                yield from self.read(child, Step(is_sure=False, is_sample=self._mode == "sample"))
            else:
                yield from self._within(child)

    def _redirected(self, node: Node, around: Step) -> Iterator[Step]:
        body, more = node.child_by_field_name("body"), []
        for redirect in (each for each in node.children if each.type.endswith("_redirect")):
            target, *rest = redirect.children_by_field_name("destination") or [redirect]
            more += rest  # the grammar takes the arguments after a redirection for its targets
            sign = next((each.type for each in redirect.children if not each.is_named), "")
            if sign.startswith("<"):
                around = replace(around, is_fed=True)
            elif not sign.startswith(">&"):
                around = replace(around, writes=(*around.writes, self._word(target).text))
        if body and body.type == "command":
            yield from self._command(body, around, more)
        elif body:
            yield from self.read(body, replace(around, is_sure=around.is_sure and not more))

    def _nest(self, node: Node, around: Step) -> Iterator[Step]:
        """A loop and those within it. A first pass, which reads no command, counts their steps."""
        variables, turns = self._variables, self._turns
        self._variables, self._mode = variables.copy(), "count"
        steps = len(list(islice(self._loop(node, around), self._unroll + 1)))
        is_large = steps > self._unroll or self._turns > _MOST_TURNS
        self._variables, self._turns, self._combined = variables, turns, 0
        self._mode = "sample" if is_large else "all"
        self.is_cut |= is_large
        yield from self._loop(node, replace(around, is_sample=is_large))
        self._mode = "outside"

    def _sample(self, loop: Node, values: list[str]) -> list[str]:
        """A loop that is met again takes one turn, though names are combined for a while."""
        is_new = loop.id not in self._sampled
        self._sampled.add(loop.id)
        if all(map(_NUMBER.fullmatch, values)):
            return values[:1] + values[1:][-1:] if is_new else values[:1]
        self._combined += len(values)
        return values if is_new or self._combined <= _MOST_COMBINED else values[:1]

    def _loop(self, node: Node, around: Step) -> Iterator[Step]:
        name = self._source(node.child_by_field_name("variable"))
        body = node.child_by_field_name("body")
        values = self._values(node.children_by_field_name("value")) if self._unroll else []
        if values and self._mode == "sample":
            values = self._sample(node, values)
        turns: Sequence[str | None] = [*values] or [None]
        for value in turns:
            self._turns += bool(values) and self._mode != "sample"
            if self._turns > _MOST_TURNS and self._mode == "count":
                return
            self._set(name, value)
            inner = around if values else replace(around, is_sure=False)
            yield from self.read(body, inner) if body else ()

    def _values(self, nodes: Sequence[Node]) -> list[str]:
        """None, unless all are plain."""
        text = " ".join(map(self._expanded, nodes))
        if span := re.fullmatch(
            r"\{(0|[1-9]\d{0,8})\.\.(\d{1,9})\}|(?:\$\(|`)seq (?:(\d{1,9}) )?(\d{1,9})[)`]", text
        ):
            first, last = int(span[1] or span[3] or 1), int(span[2] or span[4])
            return [str(value) for value in range(first, last + 1)[: _MOST_TURNS + 1]]
        with suppress(ValueError):
            return [] if re.search(r"[$`*?{]", text) else split(text)
        return []

    def _assign(self, node: Node, around: Step) -> None:
        target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        name = self._source(target).partition("[")[0]
        text = self._expanded(value) if value else ""
        if value and value.type == "array":
            items = self._values([each for each in value.named_children if each.type != "comment"])
            text = " ".join(items) if items and " " not in "".join(items) else "$"
        is_plain = around.is_sure and self._source(node).startswith(f"{name}=")
        is_plain = is_plain and len(text) < _LONGEST_VALUE and not re.search("[$`]|^~", text)
        self._set(name, _unquoted(text) if is_plain else None)

    def _set(self, name: str, value: str | None) -> None:
        if value is None:
            self._variables.values.pop(name, None)
            self._variables.computed.add(name)
        else:
            self._variables.values[name] = value
            self._variables.computed.discard(name)

    def _expanded(self, node: Node, *, splits: bool = True) -> str:
        """Its text, with each variable put in whose value the shell would read the same there."""
        if "$" not in (written := self._source(node)):
            return written
        text, position = "", node.start_byte
        for each in _descendants(node):
            is_variable = each.type in ("simple_expansion", "expansion")
            source = self._source(each) if is_variable else ""
            found = _VARIABLE.fullmatch(source.lstrip())
            if not found or each.start_byte < position:
                continue
            name = found[1] or found[4]
            default = None if name in self._variables.computed else found[3]
            value = self._variables.values.get(name) or default or self._variables.values.get(name)
            if value is None or re.search(r"""["'\\;&|()$`#\n]""", value):
                continue
            if found[2] and self._source(node) == f'"{source}"' and splits:
                return value
            if splits or not re.search(r"\s", value):
                text += self._text[position : each.end_byte - len(found[0])] + value
                position = each.end_byte
        return text + self._text[position : node.end_byte]

    def _word(self, node: Node) -> Word:
        return Word(_unquoted(self._expanded(node, splits=False)), node.start_byte, node.end_byte)

    def _command(self, node: Node, around: Step, more: Sequence[Node]) -> Iterator[Step]:
        if self._mode == "count":
            yield around
            return
        yield from self._within(node)
        words: list[Word] = []
        settings: dict[str, str] = {}
        text, end, is_sure = "", -1, around.is_sure and not node.has_error
        for child in (each for each in (*node.children, *more) if each.type != "comment"):
            word, is_joined = self._word(child), child.start_byte == end
            if child.type.endswith("_redirect"):
                is_sure = False
                continue
            if child.type == "variable_assignment":
                settings.update([word.text.partition("=")[::2]])
            elif is_joined and words:
                words[-1] = Word(words[-1].text + word.text, words[-1].start, word.end)
            else:
                words.append(word)
            text, end = text + ("" if is_joined else " ") + self._expanded(child), child.end_byte
        known = self._variables
        left = set(re.findall(r"\$\{?[#!]?(\w+)", text))
        is_computed = known.computed & (left | known.exported) or left & known.values.keys()
        first, last = (bisect(self._breaks, at) for at in (node.start_byte, node.end_byte - 1))
        yield replace(
            around,
            words=tuple(words),
            text=text.strip(),
            number=first + 1,
            settings=settings,
            exported={k: v for k, v in known.values.items() if k in known.exported},
            remark=self._remark(first, last, node.end_byte),
            is_sure=is_sure and not is_computed and not re.search(r"\$\(|`", text),
        )

    def _remark(self, first: int, last: int, end: int) -> str:
        rest = self._lines[last][end - (self._breaks[last - 1] if last else 0) :]
        above = self._lines[first - 1] if first else ""
        found = re.search(r"(?:^|\s)#\s*(.*)", rest) or re.match(r"\s*#(?!!|SBATCH)\s*(.*)", above)
        return found[1].strip() if found else ""
