"""Reads the x402 terms of a 402, and writes them back with fewer offers."""

import base64
import json
import re
from dataclasses import dataclass, field

import httpx

MAX_TERMS_BYTES = 4 << 20

_HEADERS = ("payment-required", "x-payment-required")
# The official Python client also takes this last name in snake case, and pay_to.
_PRICE_NAMES = ("amount", "maxamountrequired", "max_amount_required")
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
# A string, or a character that gives JSON its structure.
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{},:]')


@dataclass(frozen=True)
class Offer:
    """One way to pay that a 402 offers. What it leaves out is empty."""

    scheme: str
    network: str
    pay_to: str
    asset: str
    # Its prices, under each name that it uses. Which one a payer reads depends on the version of x402.
    prices: list[str]


@dataclass(frozen=True)
class Listed:
    """An offer as the seller wrote it. Its offer is None if it can't be read, or can be read in two ways."""

    text: str
    offer: Offer | None


@dataclass(frozen=True)
class Terms:
    """One copy of a 402's terms. Its header is None if it is the body, and its fault says why it can't be read."""

    header: str | None
    text: str = ""
    fault: str = ""
    listed: list[Listed] = field(default_factory=list)

    def only(self, kept: list[Listed]) -> bytes:
        """Return the terms with only these offers."""
        if len(kept) == len(self.listed):
            return self.text.encode()
        offers = "[" + ",".join(item.text for item in kept) + "]"
        members = (f"{json.dumps(name)}:{offers if _fold(name) == 'accepts' else value}" for name, value in _members(self.text))
        return ("{" + ",".join(members) + "}").encode()


def _split(text: str) -> list[str]:
    """Split the text of a valid JSON object or array at its own commas and colons."""
    parts: list[str] = []
    depth = start = 0
    for token in _TOKEN.finditer(text):
        if token[0] in "[{":
            depth += 1
            start = token.end() if depth == 1 else start
            continue
        if depth == 1 and token[0] in ("]", "}", ",", ":"):
            parts.append(text[start : token.start()].strip())
            start = token.end()
        if token[0] in "]}":
            depth -= 1
    return [part for part in parts if part]


def _members(text: str) -> list[tuple[str, str]]:
    parts = _split(text)
    return [(json.loads(name), value) for name, value in zip(parts[::2], parts[1::2], strict=True)]


def _fold(name: str) -> str:
    return name.upper().lower()


def _fields(text: str) -> dict[str, str] | None:
    """Return an object's values by their names in lower case, or None if it repeats a name.

    Parsers disagree on which of two such names counts, so we might judge one and the payer sign the other.
    """
    members = _members(text)
    fields = {_fold(name): value for name, value in members}
    return fields if len(fields) == len(members) else None


def _read_offer(text: str) -> Offer | None:
    found = _fields(text) if text.startswith("{") else None
    if found is None:
        return None
    fields = {name: value for name, value in found.items() if value != "null"}
    strings: dict[str, str] = {name: json.loads(value) for name, value in fields.items() if value.startswith('"')}
    prices = [strings.get(name, fields[name]) for name in _PRICE_NAMES if name in fields]
    if "pay_to" in fields and strings.get("pay_to") != strings.get("payto", ""):
        return None
    if any(name in fields and name not in strings for name in ("payto", "asset")) or not all(map(_JSON_NUMBER.fullmatch, prices)):
        return None
    return Offer(strings.get("scheme", ""), strings.get("network", ""), strings.get("payto", ""), strings.get("asset", ""), prices)


def _parse(header: str | None, data: bytes) -> Terms | None:
    # A payer that calls json.loads also reads UTF-16 and UTF-32.
    text = data.decode(json.detect_encoding(data), errors="replace")
    try:
        if not isinstance(json.loads(text), dict):
            return None
    except ValueError:
        return None
    except RecursionError:
        # The payer has more of the stack left, and may be able to read them.
        return Terms(header, fault="Its terms are nested too deeply.")
    fields = _fields(text)
    if fields is None:
        return Terms(header, fault="Its terms repeat a name.")
    accepts = fields.get("accepts", "")
    listed = [Listed(item, _read_offer(item)) for item in _split(accepts)] if accepts.startswith("[") else []
    return Terms(header, text, listed=listed) if listed else None


def _read_header(name: str, value: str) -> Terms:
    # Sellers also send base64url, and bare JSON.
    digits = value.rstrip("=")
    try:
        data = base64.b64decode(digits + "=" * (-len(digits) % 4), altchars=b"-_", validate=True)
    except ValueError:
        data = value.encode()
    return _parse(name, data) or Terms(name, fault=f"Its {name} header can't be read.")


def _decompress(encoding: str, body: bytes) -> bytes:
    """Decode a body as the payer's httpx will, to just past the limit. It is fed in small pieces, since each may grow a great deal."""
    pieces = (body[i : i + 64] for i in range(0, len(body), 64))
    decoded = bytearray()
    for piece in httpx.Response(402, headers={"content-encoding": encoding}, content=pieces).iter_bytes():
        decoded += piece
        if len(decoded) > MAX_TERMS_BYTES:
            break
    return bytes(decoded)


def _read_body(encoding: str, body: bytes) -> Terms | None:
    if not re.fullmatch(r"[a-z-]*", encoding):
        return Terms(None, fault=f"The 402's body is encoded as {encoding[:20]!r}: one encoding at most can be read.")
    if encoding and len(body) <= MAX_TERMS_BYTES:
        try:
            body = _decompress(encoding, body)
        except httpx.DecodingError:
            return Terms(None, fault=f"The 402's body is not {encoding[:20]}, as it claims.")
    if len(body) > MAX_TERMS_BYTES:
        return Terms(None, fault=f"The 402's body is over {MAX_TERMS_BYTES} bytes.")
    return _parse(None, body)


@dataclass(frozen=True)
class Demand:
    """A 402's headers, and its body as it was sent."""

    headers: httpx.Headers
    body: bytes

    def terms(self) -> list[Terms]:
        """Return each copy of its terms."""
        copies = [_read_header(name, value) for name in _HEADERS for value in self.headers.get_list(name)]
        in_body = _read_body(self.headers.get("content-encoding", "").lower(), self.body)
        return [*copies, in_body] if in_body else copies

    def with_offers(self, kept: list[tuple[Terms, list[Listed]]]) -> "Demand | None":
        """Return it with only these offers in each copy of its terms, or None if it loses none."""
        if all(len(offers) == len(terms.listed) for terms, offers in kept):
            return None
        headers = [(terms.header.encode(), base64.b64encode(terms.only(offers))) for terms, offers in kept if terms.header]
        return self._rewritten(headers, next((terms.only(offers) for terms, offers in kept if not terms.header), None))

    def without_terms(self, error: str) -> "Demand":
        """Return it with no terms, and this error as its body. It keeps the settlement header."""
        return self._rewritten([(b"content-type", b"application/json")], json.dumps({"error": error}).encode())

    def _rewritten(self, added: list[tuple[bytes, bytes]], body: bytes | None) -> "Demand":
        dropped = [*(name.encode() for name in _HEADERS), *(name for name, _ in added)]
        if body is not None:
            dropped += [b"content-encoding", b"content-length", b"transfer-encoding"]
        headers = [(name, value) for name, value in self.headers.raw if name.lower() not in dropped]
        return Demand(httpx.Headers(headers + added), self.body if body is None else body)
