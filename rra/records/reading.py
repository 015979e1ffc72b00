"""What the Reader makes of a paper that is to be implemented."""

from pydantic import ConfigDict, Field

from rra.base.record import Name, Record, Text


class Algorithm(Record):
    name: Text
    steps: Text = Field(description="Its inputs, and each step in order.")


class Equation(Record):
    name: Text = Field(description="Its number in the paper, or what it computes.")
    formula: Text = Field(description="In LaTeX or plain text, with what each symbol means.")


class Setting(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Text = Field(description="With what it applies to, if not to everything.")
    value: Text
    quote: Text = Field(description="The paper's words that state it.")


class Assumption(Record):
    id: Name = Field(description="A short name, such as weight-init.")
    gap: Text = Field(description="What the code needs, and the paper assumes or leaves open.")


class Reading(Record):
    overview: Text = Field(description="The whole paper: the problem, the idea, the claims.")
    method: Text = Field(description="The method, with its formulas, closely enough to code it.")
    experiments: Text = Field(description="Data, splits, baselines, training, metrics and runs.")
    algorithms: tuple[Algorithm, ...] = ()
    equations: tuple[Equation, ...] = ()
    settings: tuple[Setting, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
