"""One value from many matches: how a plan asks for it, and what it then rests on."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rra.base.record import Record, Sha256, Text

Reduction = Literal["mean", "median", "sum", "min", "max"]


class Best(Record):
    """Take the match at which another key, column, or pattern on the same line is best."""

    max: Text | None = Field(default=None, description="What must be greatest there.")
    min: Text | None = Field(default=None, description="What must be least there.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.max) == bool(self.min):
            raise ValueError('give exactly one of max and min, as in best = { max = "val_acc" }')
        return self

    @property
    def by(self) -> str:
        return self.max or self.min or ""


class Matches(Record):
    """The matches in one file that `best` chose among, or that `reduce` combined."""

    path: str = Field(description="The file, relative to the build's folder.")
    sha256: Sha256 = Field(description="Its hash when the run ended.")
    matches: int = Field(description="How many.")
    lines: str = Field(description="Where they are, such as 3-7, 12.")
    numbers: str = Field(description="Unscaled, with spaces between. None above 1,000 in a run.")
    by: str = Field(description="For `best`: the number that decides, for each of `numbers`.")
    last_token: str = Field(description="The last of them, as the code wrote it.")
    last_quote: str = Field(description="The output around that.")


class Original(Record):
    """A file that is no text. It was listed as text inside the run's sandbox."""

    path: str = Field(description="The file, relative to the build's folder.")
    sha256: Sha256 = Field(description="Its hash when it was read.")
