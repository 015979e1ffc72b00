"""JSON Schemas, generated from the records: `python -m rra.records.schemas` rewrites them."""

from typing import Any

from pydantic import TypeAdapter

from rra.base import shipped
from rra.base.files import to_json, write_file
from rra.base.record import FORMAT
from rra.records.audit import Audit
from rra.records.bench import Bench
from rra.records.checked import Checked
from rra.records.extraction import Extraction
from rra.records.grades import Grades
from rra.records.ledger import Entry
from rra.records.manifest import Manifest
from rra.records.paper import Tables
from rra.records.plan import Plan
from rra.records.planschema import Untitled, plan_schema
from rra.records.results import Results
from rra.records.scores import Scores


def _schema(record: Any) -> dict[str, Any]:
    if record is Plan:
        return plan_schema()
    return TypeAdapter(record).json_schema(schema_generator=Untitled)


def generate() -> dict[str, str]:
    """The text of each schema, by file name."""
    types: dict[str, Any] = {
        "bench": Bench,
        "grades": Grades,
        "audit": Audit,
        "check": Checked,
        "tables": Tables,
        "extract": Extraction,
        "manifest": Manifest,
        "plan": Plan,
        "results": Results,
        "scores": Scores,
        "ledger-entry": Entry,
    }
    return {
        f"{name}.schema.json": to_json(
            {
                "$schema": "https://json-schema.org/draft/2020-12/schema",
                "$id": f"urn:rra:schema:{name}:{FORMAT}",
                "description": f"An rra {name.replace('-', ' ')}.",
                **_schema(record),
            }
        )
        for name, record in types.items()
    }


if __name__ == "__main__":
    for file_name, text in generate().items():
        write_file(shipped.schemas() / file_name, text)
