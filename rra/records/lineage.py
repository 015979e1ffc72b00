"""The cited works that were at hand as references."""

from pydantic import Field

from rra.base.record import InnerPath, Record


class CitedWork(Record):
    """A work's summary, with the essential files of its code where they could be had."""

    key: str = Field(description="Its key in the paper's references, or a name made for it.")
    title: str = Field(description="Its title, or the name of its file or folder.")
    why: str = Field(description="Why it was taken, in words.")
    arxiv: str | None = Field(default=None, description="Its arXiv id, with the version read.")
    summary: str = Field(description="Its abstract, then the settings that its paper states.")
    repository: str | None = Field(
        default=None, description="Its code: a public address, or a local folder's bare name."
    )
    commit: str | None = Field(default=None, description="The commit that the files are from.")
    licence: str | None = Field(
        default=None,
        description="The code's SPDX id, else its licence file's name. Null if none was found.",
    )
    files: tuple[InnerPath, ...] = Field(
        default=(), description="The files of its code that were kept. None is in the artifact."
    )


class Lineage(Record):
    """The works that a paper builds on, as far as they could be had."""

    works: tuple[CitedWork, ...] = Field(default=(), description="The user's own, then by rank.")
    notes: tuple[str, ...] = Field(default=(), description="What could not be had, and why.")
