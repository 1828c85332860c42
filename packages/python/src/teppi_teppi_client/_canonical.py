"""Canonical JSON (RFC 8785), which is the form that Teppi signs."""

import json
import math
from decimal import Decimal
from typing import TypeAlias

JSON: TypeAlias = "bool | int | float | str | list[JSON] | dict[str, JSON] | None"

_string = json.JSONEncoder(ensure_ascii=False).encode


def _number(value: float) -> str:
    """Write a number as JavaScript does."""
    if not math.isfinite(value):
        raise ValueError("a number is out of range")
    if value == 0:
        return "0"
    shortest = Decimal(repr(value))
    if 1e-6 <= abs(value) < 1e21:
        return f"{shortest:f}".removesuffix(".0")
    return f"{shortest:e}"


def canonical(value: JSON) -> str:
    """Return the RFC 8785 form of a parsed value."""
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: name.encode("utf-16-be"))
        return "{" + ",".join([_string(name) + ":" + canonical(value[name]) for name in names]) + "}"
    if isinstance(value, list):
        return "[" + ",".join([canonical(item) for item in value]) + "]"
    if value is None or isinstance(value, str | bool):
        return _string(value)
    return _number(float(value))
