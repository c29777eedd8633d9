"""A tool's parameters: the schema that a model sees, and the reading of what it sends."""

from collections.abc import Iterator
from inspect import Parameter
from typing import Any

from troth.core._kernel.signature import Signature
from troth.core._values.codec import ANY, Codec
from troth.core._values.schema import Schema, description_in, schema_of
from troth.core._values.schema_check import misfit
from troth.core._wording import choices_hint
from troth.core.errors import DefinitionError, InvalidValue


class Parameters:
    def __init__(self, signature: Signature, descriptions: dict[str, str]) -> None:
        self._known: dict[str, tuple[Parameter, Codec]] = {}
        for index, parameter in enumerate(signature.parameters):
            _check_describable(parameter, signature.label)
            self._known[parameter.name] = (parameter, signature.parameter(index))
        self._required = [n for n, (p, _) in self._known.items() if p.default is Parameter.empty]
        self._readers = {
            name: (codec.load, f"The argument {name!r}") for name, (_, codec) in self._known.items()
        }
        self._positional = [p for p in signature.parameters if p.kind is Parameter.POSITIONAL_ONLY]
        self.schema = self._schema(descriptions)

    def load(self, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Typed positional and keyword arguments. Raises `InvalidValue` with every fault."""
        kwargs, misfits = {}, []
        for name, (load, what) in self._readers.items():
            if name in arguments:
                try:
                    kwargs[name] = load(arguments[name], what)
                except InvalidValue as error:
                    misfits.append(str(error))
        is_whole = len(kwargs) == len(arguments) == len(self._readers)
        if not is_whole and (faults := [*self._wrong_names(arguments), *misfits]):
            raise InvalidValue(" ".join(faults))
        if not self._positional:
            return [], kwargs
        return [kwargs.pop(p.name, p.default) for p in self._positional], kwargs

    def _wrong_names(self, arguments: dict[str, Any]) -> Iterator[str]:
        for name in arguments:
            if name not in self._known:
                yield f"There is no argument {name!r}. {choices_hint(name, self._known)}"
        for name in self._required:
            if name not in arguments:
                yield f"The argument {name!r} is missing."

    def _schema(self, descriptions: dict[str, str]) -> Schema:
        properties: Schema = {}
        definitions: Schema = {}
        for name, (parameter, codec) in self._known.items():
            schema = properties[name] = schema_of(codec)
            definitions.update(schema.pop("$defs", {}))
            if text := description_in(codec.annotation) or descriptions.get(name):
                schema["description"] = text
            if name not in self._required:
                schema.update(_default(parameter, codec))
        return {
            "type": "object",
            "properties": properties,
            "required": self._required,
            "additionalProperties": False,
        } | ({"$defs": definitions} if definitions else {})


class GivenParameters:
    """Parameters that a JSON Schema describes, such as those of a tool on another server."""

    def __init__(self, signature: Signature, schema: Schema) -> None:
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise DefinitionError(
                f"The parameters of {signature.label} must be a JSON Schema of an object."
            )
        if not any(p.kind is Parameter.VAR_KEYWORD for p in signature.parameters):
            raise DefinitionError(
                f"The {signature.label} has a schema of its own, so it must take `**arguments`."
            )
        try:
            stored = ANY.store(schema, f"The schema of {signature.label}")[0]
        except InvalidValue as error:
            raise DefinitionError(str(error)) from None
        self.schema: Schema = {"type": "object", "properties": {}, **stored}

    def load(self, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        if (fault := misfit(arguments, self.schema)) is not None:
            raise InvalidValue(f"The arguments do not fit: {fault}.")
        return [], arguments


def _default(parameter: Parameter, codec: Codec) -> Schema:
    try:
        return {"default": codec.store(parameter.default, "A default")[0]}
    except InvalidValue:
        return {}  # A sentinel: the model need only know that the argument is optional.


def _check_describable(parameter: Parameter, label: str) -> None:
    if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
        raise DefinitionError(
            f"The {label} takes `{parameter}`, which a model cannot be told about. "
            "Name each parameter."
        )
    if parameter.name == "self":
        raise DefinitionError(f"The {label} is an unbound method. Use `tool(instance.method)`.")
