"""The schema of a plan as people write it, for editors. The manifest holds only the full form."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from rra.records.plan import _as_list, _named_variants, as_text
from rra.records.written import WrittenPlan, as_columns, as_rows

Schema = dict[str, Any]

_NUMERAL = r"^\s*[-+]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?\s*$"


class Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _AsWritten(Untitled):
    """Adds the short forms that the reader turns into full ones."""

    def function_before_schema(self, schema: Any) -> Schema:
        full, reader = super().function_before_schema(schema), schema["function"]["function"]
        if reader is as_text:
            return full | {"type": ["string", "number", "boolean"]}
        if reader is _as_list:
            return {"anyOf": [full["items"], full]}
        if reader is _named_variants:
            return full | {"items": {"anyOf": [{"type": "string"}, full["items"]]}}
        if reader in (as_rows, as_columns):
            value = {"type": ["string", "number", "boolean"]}
            line = {
                "anyOf": [value, {"type": "array", "items": value}, full["additionalProperties"]]
            }
            return {
                "anyOf": [full | {"additionalProperties": line}, {"type": "array", "items": value}]
            }
        raise NotImplementedError(f"Say here which forms {reader.__name__} accepts.")

    def float_schema(self, schema: Any) -> Schema:
        return {"anyOf": [super().float_schema(schema), {"type": "string", "pattern": _NUMERAL}]}

    def date_schema(self, schema: Any) -> Schema:
        """JSON has no type for TOML's dates: some validators are handed text, and some not."""
        others = ["array", "boolean", "number", "object"]
        return {"not": {"type": others}, "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}"}

    def dict_schema(self, schema: Any) -> Schema:
        return {"additionalProperties": False} | super().dict_schema(schema)


def plan_schema() -> Schema:
    schema: Schema = WrittenPlan.model_json_schema(schema_generator=_AsWritten) | {"title": "Plan"}
    tables = schema["$defs"]
    del tables["Variant"]["required"]  # its place in the list gives it an id
    flat: Schema = _flattened(schema, tables)
    text = json.dumps(flat)
    flat["$defs"] = {name: each for name, each in flat["$defs"].items() if f'/{name}"' in text}
    return flat


def _flattened(node: Any, tables: Schema) -> Any:
    """Of a choice an editor can only say that nothing fits; of one schema, which key is wrong."""
    if isinstance(node, list):
        return [_flattened(item, tables) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _flattened(item, tables) for key, item in node.items()}
    if node.get("default", ...) is None:  # an editor would offer to write it, and TOML cannot
        del node["default"]
    if "$ref" in node and len(node) > 1:  # Taplo ignores whatever stands beside a $ref
        return _resolved(node, tables)
    choices = [_resolved(each, tables) for each in node.get("anyOf", ())]
    if not choices or any({"enum", "const"} & each.keys() for each in choices):
        return node
    del node["anyOf"]
    merged: Schema = {key: item for each in choices for key, item in each.items()}
    types = [each.get("type", []) for each in choices]
    del merged["type"]
    if all(types):
        merged["type"] = [t for each in types for t in (each if isinstance(each, list) else [each])]
    return merged | node


def _resolved(node: Schema, tables: Schema) -> Schema:
    if "$ref" not in node:
        return node
    table: Schema = _flattened(tables[node["$ref"].rpartition("/")[2]], tables)
    return table | {key: item for key, item in node.items() if key != "$ref"}
