"""An answer's JSON schema, in the one form that both CLIs accept."""

from functools import cache
from json import dumps

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from ploomy.model.answers import Answer


class _ClosedObjects(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        shape = super().model_schema(schema)
        return shape | {"additionalProperties": False, "required": list(shape["properties"])}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@cache
def schema_of(answer_type: type[Answer]) -> str:
    schema = answer_type.model_json_schema(schema_generator=_ClosedObjects)
    return dumps(schema, separators=(",", ":"))
