"""What `rra cache` says."""

from typing import Literal

from pydantic import Field

from rra.base.record import Record


class _Cached(Record):
    path: str
    summary: str = Field(description="What it is.")
    size: int = Field(description="The bytes that it has now.")
    freed: int = Field(description="The bytes that this command removed.")
    last_used: str = Field(description="In ISO 8601.")


class CachedEnvironment(_Cached):
    """An environment that builds share."""

    builds: list[str] = Field(description="The folders of the builds and runs that have it.")
    state: Literal["ready", "in use", "broken", "removed"]


class CachedFiles(_Cached):
    """All the other files of one kind."""

    kept_because: str | None = Field(description="Why none of them can be pruned.")


class Cache(Record):
    folder: str
    size: int
    freed: int
    environments: list[CachedEnvironment]
    others: list[CachedFiles]
