"""Hardware, as the manifest and the ledger describe it."""

from pydantic import Field

from rra.base.record import Record


class Machine(Record):
    """Where the runs happened."""

    system: str = Field(description="Operating system and architecture.")
    processor: str = Field(description="The processor's model.")
    cores: int = Field(description="Cores available.")
    memory: int = Field(description="Memory in bytes.")
    gpus: tuple[str, ...] = Field(description="The model of each NVIDIA GPU.")
