"""A value that satisfies a JSON schema, for structured output and forced tool calls."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from .errors import unsupported
from .patterns import matching
from .prompt import Json

_MOST_VALUES, _DEEPEST, _LONGEST = 10_000, 40, 100_000
_FORMATS = {
    "date": "2025-01-01",
    "date-time": "2025-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "user@example.com",
    "hostname": "example.com",
    "uri": "https://example.com/",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    **dict.fromkeys(("uuid", "uuid4"), "00000000-0000-4000-8000-000000000000"),
}


class _Unsatisfied(Exception):
    """The argument names the field."""


def _numbers(schema: Json, whole: bool) -> list[float]:
    """The allowed number that is nearest to 1, then the least and the greatest."""
    lows = [schema[key] for key in ("minimum", "exclusiveMinimum") if key in schema]
    highs = [schema[key] for key in ("maximum", "exclusiveMaximum") if key in schema]
    low, high = max(lows, default=-math.inf), min(highs, default=math.inf)
    step = Fraction(str(schema.get("multipleOf", 1)))
    step = Fraction(step.numerator) if whole else step
    found = [
        float((Fraction(str(near)) // step + n) * step) for near in (1, *lows, *highs) for n in (0, 1, -1)
    ]
    if not whole and "multipleOf" not in schema and lows and highs:
        found += [low, high, (low + high) / 2]
    excluded = (schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum"))
    found = [int(n) if n == int(n) else n for n in found if low <= n <= high and n not in excluded]
    ends = [min(found), max(found)] if found else []
    return list(dict.fromkeys(sorted(found, key=lambda number: abs(number - 1))[:1] + ends))


class Filler:
    """Gives `text` for each string. A subclass may decide otherwise, by a field's name."""

    def __init__(self, text: str) -> None:
        self._text = text

    def text(self, name: str) -> str:
        return self._text

    def choose(self, name: str, options: Sequence[Any]) -> Any:
        """One of a boolean's, an enum's or a number's values."""
        return options[0]

    def wants(self, name: str, kind: str) -> bool:
        """Whether to give something where the schema allows nothing: an "optional" value, or an "item"."""
        return kind == "optional"

    def fill(self, schema: Json) -> Any:
        self._root, self._made = schema, 0
        try:
            return self._value(schema or {"type": "object"}, "", ())
        except (_Unsatisfied, re.error) as error:
            what = f"this schema: it found no value for {str(error) or 'the whole'!r}"
            raise unsupported(f"{what}. Answer it with mock.skill(...)") from None

    def _value(self, schema: Any, name: str, within: tuple[str, ...], nth: int = 0) -> Any:
        """`within` holds the references that led here. `nth` numbers the items of a set, from 1."""
        self._made += 1
        if self._made > _MOST_VALUES or len(within) > _DEEPEST or schema is False:
            raise _Unsatisfied(name)
        schema = {} if schema is True else dict(schema)
        if reference := schema.pop("$ref", None):
            if reference in within:
                raise _Unsatisfied(name)
            return self._value(self._target(reference) | schema, name, (*within, reference), nth)
        if parts := schema.pop("allOf", None):
            return self._value(self._merged([*parts, schema]), name, (*within, ""), nth)
        if "const" in schema:
            return schema["const"]
        if values := schema.get("enum"):
            return self.choose(name, values[nth % len(values) :])
        options = schema.pop("anyOf", None) or schema.pop("oneOf", None)
        if not options and isinstance(schema.get("type"), list):
            options = [{"type": kind} for kind in schema["type"]]
        if not options:
            return self._typed(schema, name, within, nth)
        nullable = any(option.get("type") == "null" for option in options)
        null_first = nullable and not self.wants(name, "optional")
        for option in sorted(options, key=lambda one: (one.get("type") == "null") != null_first):
            with suppress(_Unsatisfied):
                return self._value(schema | option, name, (*within, ""), nth)
        raise _Unsatisfied(name)

    def _target(self, reference: str) -> Json:
        target = self._root
        for step in reference.split("/")[1:]:
            target = target[step]
        return target

    def _merged(self, parts: list[Json]) -> Json:
        merged: Json = {}
        for part in parts:
            part = self._target(part["$ref"]) if "$ref" in part else part
            both = {
                "properties": merged.get("properties", {}) | part.get("properties", {}),
                "required": merged.get("required", []) + part.get("required", []),
            }
            merged |= part | {key: value for key, value in both.items() if value}
        return merged

    def _typed(self, schema: Json, name: str, within: tuple[str, ...], nth: int) -> Any:
        match schema.get("type", "object" if "properties" in schema else "string"):
            case "object":
                return self._object(schema, within, nth)
            case "array":
                return self._array(schema, name, within)
            case "boolean":
                return self.choose(name, [False, True][nth % 2 :])
            case "integer" | "number" as kind:
                options = _numbers(schema, kind == "integer")
                for _ in range(nth - 1):
                    options = options and _numbers(
                        schema | {"exclusiveMinimum": min(options)}, kind == "integer"
                    )
                if not options:
                    raise _Unsatisfied(name)
                return min(options) if nth else self.choose(name, options)
            case "null":
                return None
        return self._string(schema, name, nth)

    def _object(self, schema: Json, within: tuple[str, ...], nth: int) -> Json:
        fields, required = schema.get("properties", {}), schema.get("required", [])
        value = {}
        for name in dict.fromkeys([*fields, *required]):
            if name in required:
                value[name] = self._value(fields.get(name, {}), name, (*within, ""), nth)
            elif self.wants(name, "optional"):
                with suppress(_Unsatisfied):
                    value[name] = self._value(fields[name], name, (*within, ""), nth)
        return value

    def _array(self, schema: Json, name: str, within: tuple[str, ...]) -> list[Any]:
        within, unique = (*within, ""), schema.get("uniqueItems")
        items = [self._value(one, name, within) for one in schema.get("prefixItems", [])]
        while len(items) < schema.get("minItems", 0):
            items.append(self._value(schema.get("items", {}), name, within, len(items) + 1 if unique else 0))
        if unique and len(set(map(repr, items))) < len(items):
            raise _Unsatisfied(name)
        if not items and schema.get("maxItems") != 0 and self.wants(name, "item"):
            with suppress(_Unsatisfied):
                items.append(self._value(schema.get("items", {}), name, within))
        return items

    def _string(self, schema: Json, name: str, nth: int) -> str:
        shortest, longest = schema.get("minLength", 0), schema.get("maxLength", _LONGEST)
        if shortest > min(longest, _LONGEST):
            raise _Unsatisfied(name)
        text = _FORMATS.get(schema.get("format", "")) or f"{nth or ''}{self.text(name)}"
        text = text[:longest].ljust(shortest, ".")
        if re.search(schema.get("pattern", ""), text):
            return text
        if (found := matching(schema["pattern"], shortest + nth, longest)) is None:
            raise _Unsatisfied(name)
        return found
