"""A turn's conversation, in no provider's terms. It is only ever added to, and saved at once."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from rra.agents.models.images import Image
from rra.base.errors import RraError
from rra.base.record import FORMAT, Record, each_text
from rra.records.usage import append_line, whole_lines

TRANSCRIPT = "transcript.jsonl"
CLEARED = "[Cleared to save room. Call the tool again if you need this.]"
UNSEEN = "[Images cannot be sent to you, so you have the caption only. Do not ask for more.]"
LOST = "[The image's file is gone. Call the tool again if you need it.]"

Stop = Literal["done", "cut", "paused", "refused", "full", "invalid"]


class Opening(Record):
    kind: Literal["opening"] = "opening"
    format: int = FORMAT
    role: str
    charter: str
    brief: str


class Call(Record):
    id: str
    name: str
    arguments: str  # as the model wrote them, which may not be JSON
    native: dict[
        str, Any
    ] = {}  # a server's own fields, such as a signature; no clearing drops them


class Said(Record):
    kind: Literal["reply"] = "reply"
    model: str
    stop: Stop
    reason: str  # the provider's own word for the stop
    grounds: str = ""  # what the provider states as the cause of a refusal
    text: str = ""
    calls: tuple[Call, ...] = ()
    native: tuple[dict[str, Any], ...] = ()  # a reply with thinking, as its provider wants it back

    @property
    def is_kept(self) -> bool:
        """The others are saved, but no call of theirs runs and no model sees them again."""
        return self.stop in ("done", "cut", "paused") and bool(self.text.strip() or self.calls)


class Result(Record):
    kind: Literal["result"] = "result"
    call: str
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()

    def without_images(self, why: str) -> "Result":
        changes = {"text": f"{self.text}\n{why}", "images": ()}
        return self.model_copy(update=changes) if self.images else self


class Note(Record):
    kind: Literal["note"] = "note"
    text: str


class Clearing(Record):
    """From here on, earlier thinking and the results of these calls are no longer sent."""

    kind: Literal["clearing"] = "clearing"
    calls: tuple[str, ...] = ()


class TextOnly(Record):
    """The server refused images. From here on none is sent, and neither is earlier thinking."""

    kind: Literal["text-only"] = "text-only"


class Summary(Record):
    """From here on, this is sent in place of all that followed the brief."""

    kind: Literal["summary"] = "summary"
    text: str


Message = Said | Result | Note
Entry = Opening | Message | Clearing | TextOnly | Summary


def cleared(messages: list[Message], clearing: Clearing) -> list[Message]:
    """A signature binds thinking to all that came before it, so none survives a change."""
    kept: list[Message] = []
    for message in messages:
        if isinstance(message, Said):
            message = message.model_copy(update={"native": ()})
        elif isinstance(message, Result) and message.call in clearing.calls:
            message = message.model_copy(update={"text": CLEARED, "images": ()})
        kept.append(message)
    return kept


def text_only(messages: list[Message]) -> list[Message]:
    return [
        each.without_images(UNSEEN) if isinstance(each, Result) else each
        for each in cleared(messages, Clearing())
    ]


class Transcript:
    def __init__(self, folder: Path, opening: Opening, scrub: Callable[[str], str]) -> None:
        self.path, self._scrub = folder / TRANSCRIPT, scrub
        self._adapter: TypeAdapter[Entry] = TypeAdapter(
            Annotated[Entry, Field(discriminator="kind")]
        )
        self.opening = opening
        self.messages: list[Message] = []  # what follows the brief in the next request
        self._ids: set[str] = set()
        self._is_text_only = False
        saved = self._saved()
        for entry in saved:
            self._take(entry)
        if not saved:
            self.add(opening)

    def _saved(self) -> list[Entry]:
        try:
            saved = [self._adapter.validate_python(line) for line in whole_lines(self.path)]
            if not saved or isinstance(saved[0], Opening):
                return saved
        except ValidationError:
            pass
        raise RraError(
            f"{self.path} is not a transcript that rra wrote.",
            hint="Delete that file to start the turn afresh.",
        )

    def add_reply(self, reply: Said) -> Said:
        """Returns the reply as saved. Small servers repeat the ids of calls, or give none."""
        calls = []
        for call in reply.calls:
            fresh = call.id and call.id not in self._ids and len(call.id) <= 40
            id = call.id if fresh else f"rra_{len(self._ids)}"
            self._ids.add(id)
            calls.append(call.model_copy(update={"id": id}))
        # Thinking with a secret in it cannot be saved as it is, and is refused once changed.
        native = reply.native if each_text(reply.native, self._scrub) == list(reply.native) else ()
        fixed = reply.model_copy(update={"calls": tuple(calls), "native": native})
        return Said.model_validate(self.add(fixed))

    def add(self, entry: Entry) -> Entry:
        """Returns the entry as saved, without secrets."""
        document = each_text(entry.model_dump(), self._scrub)
        append_line(self.path, document)
        saved = self._adapter.validate_python(document)
        self._take(saved)
        return saved

    def _take(self, entry: Entry) -> None:
        if isinstance(entry, Opening):
            self.opening = entry
        elif isinstance(entry, Clearing):
            self.messages = cleared(self.messages, entry)
        elif isinstance(entry, TextOnly):
            self.messages, self._is_text_only = text_only(self.messages), True
        elif isinstance(entry, Summary):
            self.messages = [Note(text=entry.text)]
        elif isinstance(entry, Said):
            self._ids.update(call.id for call in entry.calls)
            self.messages += [entry] if entry.is_kept else []
        elif isinstance(entry, Result) and self._is_text_only:
            self.messages.append(entry.without_images(UNSEEN))
        elif isinstance(entry, Result) and not all(map(self._has, entry.images)):
            self.messages.append(entry.without_images(LOST))
        else:
            self.messages.append(entry)

    def _has(self, image: Image) -> bool:
        return (self.path.parent / image.file).is_file()

    @property
    def replies(self) -> list[Said]:
        return [message for message in self.messages if isinstance(message, Said)]

    def unanswered(self) -> list[Call]:
        answered = {message.call for message in self.messages if isinstance(message, Result)}
        return [
            call for said in self.replies[-1:] for call in said.calls if call.id not in answered
        ]
