"""Form fields from the JSON Schema of the settings, and a request from what was typed into them.

An empty field is left out of the request, so defaults stand only in the settings themselves.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import BaseModel

from gabp.spec.base import parse
from gabp.tables.options import ReadOptions
from gabp.web.forms import Form, typed_list, typed_number

Schema = Mapping[str, Any]

_CONSTANTS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    # As JSON Schema has it; "kind" for the choice among operators; or a list of "numbers", of "rows" counted
    # from 1, or of "phrases", which may hold spaces.
    type: str
    help: str = ""
    default: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # labels by value

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def typed(self, form: Form) -> str:
        """A choice that was made under another method may no longer exist."""
        text = form[self.name]
        return text if not self.choices or text in self.choices else ""

    def value(self, text: str) -> Any:
        if text in _CONSTANTS and self.type not in ("string", "array", "phrases"):
            return _CONSTANTS[text]
        if self.type == "kind":
            return {"kind": text}
        if self.type == "rows":
            return [one - 1 if isinstance(one, int) else one for one in map(typed_number, typed_list(text))]
        if self.type == "numbers":
            return [typed_number(item) for item in typed_list(text)]
        if self.type in ("array", "phrases"):
            return typed_list(text, spaces_part=self.type == "array")
        return text if self.type == "string" else typed_number(text)


def shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(shown, value))
    if isinstance(value, Mapping):
        return str(value["kind"])
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def typed_values(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """By the names of their fields. An operator's own field holds its kind."""
    for name, value in settings.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            value = value[0]
        if isinstance(value, Mapping):
            yield from typed_values(value, f"{prefix}{name}.")
        elif name == "kind":
            yield from ((prefix + name, value), (prefix.rstrip("."), value))
        else:
            yield prefix + name, value


def _listed(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}


@dataclass(frozen=True)
class _Walk:
    definitions: Schema
    form: Form

    def resolved(self, schema: Schema) -> Schema:
        """Without its reference, and without the alternative of being null."""
        inner = schema["anyOf"][0] if "anyOf" in schema else schema
        if "$ref" in inner:
            inner = self.definitions[inner["$ref"].rpartition("/")[2]]
        return {**inner, **schema}

    def fields(self, schema: Schema, defaults: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[Field]:
        for name, given in schema["properties"].items():
            own, here = self.resolved(given), (*path, name)
            default, help = defaults.get(name, own.get("default")), own.get("description", "")
            if "discriminator" in (union := own.get("items", own)):
                yield from self.operator(union, default, here, optional="anyOf" in own)
            elif "properties" in own:
                if default is not None:
                    yield from self.fields(own, default, here)
            elif "const" not in own and own.get("type") != "object":
                numbers = own.get("items", {}).get("type") in ("integer", "number")
                choices = ("true", "false") if own["type"] == "boolean" else own.get("enum", ())
                yield Field(
                    here,
                    own.get("typed_as") or ("numbers" if numbers else own["type"]),
                    own.get("help_on_page", help),
                    shown(default),
                    _listed(choices),
                )

    def operator(self, union: Schema, default: Any, path: tuple[str, ...], optional: bool) -> Iterator[Field]:
        """The choice of a kind, then the settings of the kind chosen."""
        members = {
            kind: self.resolved({"$ref": to}) for kind, to in union["discriminator"]["mapping"].items()
        }
        choices, usual = _listed([*members, *["null"] * optional]), shown(default) or "null"
        kind = Field(path, "kind", choices=choices).typed(self.form) or usual
        member = members.get(kind, {})
        yield Field(path, "kind", member.get("description", ""), usual, choices)
        if member:
            own = {name: setting for name, setting in member["properties"].items() if name != "kind"}
            defaults = {} if kind != usual else default[0] if isinstance(default, list) else default
            yield from self.fields({"properties": own}, defaults, path)


@cache
def _schema(model: type[BaseModel]) -> Schema:
    return model.model_json_schema()


def fields_of(
    model: type[BaseModel],
    form: Form,
    *only: str,
    defaults: Schema | None = None,
    under: tuple[str, ...] = (),
) -> list[Field]:
    schema = _schema(model)
    chosen = {"properties": {name: schema["properties"][name] for name in only or schema["properties"]}}
    return list(_Walk(schema.get("$defs", {}), form).fields(chosen, defaults or {}, under))


def request_from(fields: Iterable[Field], form: Form) -> dict[str, Any]:
    request: dict[str, Any] = {}
    for one in fields:
        if text := one.typed(form):
            place = request
            for name in one.path[:-1]:
                place = place.setdefault(name, {})
            place[one.path[-1]] = one.value(text)
    return request


def read_options(form: Form, **more: Any) -> ReadOptions:
    return parse(ReadOptions, request_from(fields_of(ReadOptions, form), form) | more)
