"""What a build keeps of its references, under `record/lineage`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from rra.base.files import digest, to_json, write_file
from rra.base.layout import Layout
from rra.base.record import Record
from rra.records.lineage import CitedWork, Lineage
from rra.records.paper import Paper


@dataclass(frozen=True)
class Material:
    """A work, with what there is to read of it."""

    work: CitedWork
    paper: Paper | None = None
    texts: Mapping[str, str] = field(default_factory=dict)


class Lookup(Record):
    """What came of looking for one reference."""

    key: str = Field(description="The reference's key.")
    work: CitedWork | None = Field(default=None, description="What was fetched of it.")
    notes: tuple[str, ...] = Field(default=(), description="What was not, and why.")
    outage: bool = Field(default=False, description="Whether trying again might give more.")


class Gathered(Record):
    lineage: Lineage = Field(description="The result.")
    outcomes: tuple[Lookup, ...] = Field(description="For each reference that was looked for.")


class Shelf:
    def __init__(self, layout: Layout) -> None:
        self._top = layout.record / "lineage"

    def gathered(self, asked: str) -> Gathered | None:
        """None also when something that it lists is gone."""
        try:
            saved = Gathered.model_validate_json((self._top / f"{asked}.json").read_bytes())
        except (OSError, ValueError):
            return None
        paths = (self._file(work, path) for work in saved.lineage.works for path in work.files)
        return saved if all(path.is_file() for path in paths) else None

    def save(self, asked: str, gathered: Gathered) -> None:
        _write(self._top / f"{asked}.json", to_json(gathered))

    def keep(self, material: Material) -> None:
        if material.paper:
            _write(self._folder(material.work) / "paper.json", material.paper.model_dump_json())
        for path, text in material.texts.items():
            _write(self._file(material.work, path), text)

    def paper(self, work: CitedWork) -> Paper | None:
        try:
            return Paper.model_validate_json((self._folder(work) / "paper.json").read_bytes())
        except (OSError, ValueError):
            return None

    def text(self, work: CitedWork, path: str) -> str:
        file = self._file(work, path)
        return file.read_text("utf-8", "replace") if file.is_file() else ""

    def _folder(self, work: CitedWork) -> Path:
        """By its content: a key is untrusted text, and not safe as a folder's name."""
        return self._top / digest(work.model_dump(exclude={"why"}))[:16]

    def _file(self, work: CitedWork, path: str) -> Path:
        return self._folder(work) / "files" / path


def _write(path: Path, text: str) -> None:
    content = text.encode(errors="replace")
    if not path.is_file() or path.read_bytes() != content:
        write_file(path, content)
