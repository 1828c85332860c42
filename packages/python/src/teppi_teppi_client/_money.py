"""Dollars are held as whole millionths, and never as floating point."""

import math
import re
from fractions import Fraction

from ._types import FindOffer

_MILLION = 1_000_000


def atomic_units(text: str) -> int | None:
    """Read a number of a token's smallest unit."""
    return int(text) if re.fullmatch(r"[0-9]{1,78}", text) else None


def parse_dollars(name: str, text: str) -> int:
    """Read a sum such as "0.05" or "$12"."""
    found = re.fullmatch(r"\$?([0-9]{0,18})(?:\.([0-9]{1,6})0*)?", str(text))
    if not found or not any(found.groups()):
        raise ValueError(f'{name} is {text!r}, not a sum of dollars: write it like "0.05", with at most six decimals')
    return int(found[1] + (found[2] or "").ljust(6, "0"))


def decimal(millionths: int) -> str:
    """Write dollars with no sign and no trailing zeros."""
    return f"{millionths // _MILLION}.{millionths % _MILLION:06}".rstrip("0").removesuffix(".")


def dollars(listed: FindOffer, amount: int) -> int | None:
    """Scale an offer that Teppi priced to another amount of its token, and round up. So no client needs a table of decimals."""
    usual = atomic_units(listed["atomic"])
    if not usual or not re.fullmatch(r"[0-9]+(\.[0-9]+)?", listed["price_usd"]):
        return None
    return math.ceil(Fraction(listed["price_usd"]) * _MILLION * amount / usual)
