"""JSON as agents and hooks really write it.

The standard library parses, and msgspec only checks types: msgspec refuses a lone "\\ud83d", which
JavaScript writes whenever text is cut inside an emoji, and a guard has to see that call too.
"""

import json
import math
import re
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
JsonObject = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]', re.DOTALL)
_OUTLINE_DEPTH = 8


class FormatError(ValueError):
    """Input that is not what its format asks for. The message names the cause."""


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError(f"{literal} is not a number that JSON can hold")
    return number


_decoder = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


def text_of(data: bytes | bytearray) -> str:
    return data.decode(errors="replace").lstrip("\ufeff")


def parse_start(text: str) -> tuple[Any, str]:
    """Return the JSON value that `text` starts with, and whatever follows it."""
    text = text.lstrip("\ufeff \t\r\n")
    try:
        value, end = _decoder.raw_decode(text)
    except RecursionError:
        raise FormatError("JSON nested beyond the limit of about 900 levels") from None
    except ValueError as error:
        raise FormatError(f"broken JSON ({error})") from None
    return value, text[end:].strip()


def parse(text: str) -> Any:
    value, rest = parse_start(text)
    if rest:
        raise FormatError("broken JSON (more text follows it)")
    return value


def outline(text: str) -> JsonObject:
    """Return what can be saved of an object that `parse` refuses, or {} if nothing can.

    Whatever is nested deeply becomes null, and an odd number becomes text. That is enough to tell which
    hooks an event was for. It must never be given to a hook, which would judge something else than will run.
    """
    kept, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token.end() - token.start() > 1:
            continue
        depth += 1 if token[0] in "[{" else -1
        if token[0] in "[{" and depth == _OUTLINE_DEPTH + 1:
            kept.append(text[start : token.start()] + "null")
        elif token[0] in "]}" and depth == _OUTLINE_DEPTH:
            start = token.end()
    with suppress(ValueError, RecursionError):
        pruned = "".join([*kept, text[start:]]).lstrip("\ufeff")
        value = json.loads(pruned, parse_float=str, parse_constant=str, parse_int=_short_int, strict=False)
        return value if isinstance(value, dict) else {}
    return {}


def _short_int(literal: str) -> int | str:
    return int(literal) if len(literal) < 20 else literal


def convert(value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise FormatError(str(error)) from None


def load(text: str, kind: type[T]) -> T:
    return convert(parse(text), kind)


def dump_exactly(value: Any) -> bytes:
    """Return JSON that keeps lone surrogates, which stand for a path's or a variable's odd bytes."""
    return _encoder.encode(msgspec.to_builtins(value)).encode(errors="backslashreplace")


def dump(value: Any) -> str:
    """Return JSON as compact as JavaScript's, which hooks grep, with no lone surrogate to stop jq."""
    return well_formed(_encoder.encode(msgspec.to_builtins(value)))


def rows_in(text: str) -> list[JsonObject]:
    """Return the objects in JSON Lines. A line that is cut off is left out."""
    rows = []
    for line in text.split("\n"):
        with suppress(FormatError):
            rows.append(load(line, JsonObject))
    return rows


def well_formed(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def without_none(**fields: Any) -> JsonObject:
    return {key: value for key, value in fields.items() if value is not None}
