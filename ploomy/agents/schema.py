"""An answer's JSON schema, in the form that each CLI needs."""

from functools import cache
from json import dumps

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from ploomy.model.answers import Answer
from ploomy.model.roles import AgentName

# OpenAI's strict mode refuses some of these, and is not known to take the rest.
_RULES = ("allOf", "maxItems", "minItems", "minLength", "pattern")


class _ClosedObjects(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        shape = super().model_schema(schema)
        return shape | {"additionalProperties": False, "required": list(shape["properties"])}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def whole_schema(answer_type: type[Answer]) -> JsonSchemaValue:
    return answer_type.model_json_schema(schema_generator=_ClosedObjects)


@cache
def schema_of(answer_type: type[Answer], agent: AgentName) -> str:
    schema = whole_schema(answer_type)
    for shape in (schema, *schema.get("$defs", {}).values()):
        if agent == "claude":
            _make_nullable_optional(shape)
        else:
            _drop_rules(shape)
    return dumps(schema, separators=(",", ":"))


def _make_nullable_optional(shape: JsonSchemaValue) -> None:
    """Where a field is required and may be null, Claude is apt to write "null"."""
    for name, field in shape["properties"].items():
        match field:
            case {"anyOf": [value, {"type": "null"}]}:
                shape["properties"][name] = value
                shape["required"].remove(name)


def _drop_rules(shape: JsonSchemaValue) -> None:
    for rule in _RULES:
        shape.pop(rule, None)
    for part in (*shape.get("properties", {}).values(), shape.get("items")):
        if part:
            _drop_rules(part)
