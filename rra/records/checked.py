"""What `rra check` found."""

from typing import Literal

from pydantic import Field

from rra.base.record import Record
from rra.records.results import Finding, Severity


class Silenced(Record):
    """A finding that the authors have answered."""

    finding: Finding = Field(description="What would have been reported.")
    reason: str = Field(description="Why it does not matter, in their words.")
    path: str = Field(description="The file that silences it.")
    line: int = Field(description="The line of the silence.")


NeedKind = Literal["gpu", "download", "data", "key", "git"]


class Need(Record):
    """Something that a reader must have besides the code and packages from an index."""

    kind: NeedKind = Field(description="`data` is fetched by hand, and a `download` by the code.")
    what: str = Field(description="What it is, in a few words.")
    path: str = Field(description="The first file that shows it.")
    line: int | None = Field(default=None, description="The line there.")


class Checked(Record):
    """What reading the code, and the paper beside it, has shown."""

    format: Literal[1] = Field(default=1, description="The format version.")
    findings: tuple[Finding, ...] = Field(description="The most severe first, then by place.")
    silenced: tuple[Silenced, ...] = Field(default=(), description="These fail no check.")
    paper: str | None = Field(
        default=None, description="The paper that the code was compared with."
    )
    paper_found: bool = Field(default=False, description="Whether it was found inside the code.")
    files: int = Field(default=0, description="Python files, notebooks and scripts that were read.")
    commands: int = Field(default=0, description="Documented commands that were found.")
    needs: tuple[Need, ...] = Field(default=(), description="What the study needs, by kind.")
    unread: tuple[str, ...] = Field(default=(), description="Files of code that were not checked.")
    read_alone: tuple[str, ...] = Field(
        default=(), description="Of very large code, the files that were each checked by itself."
    )


def finding(
    code: str, severity: Severity, path: str | None, line: int | None, message: str, mend: str
) -> Finding:
    message = message.encode(errors="replace").decode()  # a string literal can hold half a pair
    return Finding(
        code=code, severity=severity, message=message, path=path, line=line or None, mend=mend
    )
