"""A mypy plugin that gives each call of `Value.but` the signature of the fields that it names."""

from mypy.nodes import ARG_NAMED_OPT, CallExpr
from mypy.plugin import Plugin
from mypy.subtypes import find_member
from mypy.typeops import try_getting_instance_fallback
from mypy.types import TypeVarType, get_proper_type
from mypy.types_utils import remove_optional


def field_type(owner, path):
    """None where there is no such field."""
    for name in path.split("__"):
        owner = get_proper_type(remove_optional(owner))
        value = try_getting_instance_fallback(
            owner.upper_bound if isinstance(owner, TypeVarType) else owner
        )
        fields = (base.metadata.get("pydantic-mypy-metadata", {}) for base in value.type.mro)
        if not any(name in each.get("fields", ()) for each in fields):
            return None
        owner = find_member(name, value, value)
    return owner


def signature(call):
    if not isinstance(call.context, CallExpr):
        return call.default_signature
    if None in call.context.arg_names:
        call.api.fail("Name each field that `but` changes", call.context)
        return call.default_signature
    # A name that is no field is left out, so that mypy reports it as unexpected.
    types = {name: field_type(call.type, name) for name in call.context.arg_names}
    known = {name: kind for name, kind in types.items() if kind is not None}
    return call.default_signature.copy_modified(
        arg_names=list(known),
        arg_types=list(known.values()),
        arg_kinds=[ARG_NAMED_OPT] * len(known),
    )


class But(Plugin):
    def get_method_signature_hook(self, fullname):
        return signature if fullname.endswith(".but") else None


def plugin(_version):
    return But
