"""Talks to a Teppi instance, and checks its signatures.

Nothing here does I/O. A function yields each call that it needs and is sent the reply, so one copy serves both clients.
"""

import base64
import json
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeAlias, TypeVar, cast

import httpx
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ._canonical import JSON, canonical
from ._errors import UnreachableError, UntrustedError
from ._types import Keys

# How long a key that has been retired may still be believed.
_KEYS_FOR = timedelta(minutes=10)


@dataclass(frozen=True)
class Call:
    """A request to Teppi."""

    url: str
    body: bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)
    limit: int = 4 << 20

    @property
    def method(self) -> str:
        return "GET" if self.body is None else "POST"


@dataclass(frozen=True)
class Reply:
    """Teppi's response. A body that is past the call's limit is cut short, but still past it."""

    status: int
    headers: httpx.Headers
    body: bytes


T = TypeVar("T")
Steps: TypeAlias = Generator[Call, Reply, T]


def parse(body: bytes) -> dict[str, JSON]:
    """Parse a document that Teppi sent."""
    try:
        document: JSON = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise UntrustedError("Teppi's answer is not JSON") from error
    if not isinstance(document, dict):
        raise UntrustedError("Teppi's answer is not a JSON object")
    return document


def _key_in_force(keys: JSON, key_id: JSON) -> Ed25519PublicKey | None:
    """Leave retired keys out: an answer is always new, and a key may have been retired because it was stolen."""
    listed = keys.get("keys") if isinstance(keys, dict) else None
    for key in listed if isinstance(listed, list) else []:
        if isinstance(key, dict) and key.get("id") == key_id and key.get("purpose") == "check" and key.get("status") != "retired":
            try:
                return Ed25519PublicKey.from_public_bytes(base64.b64decode(str(key.get("public_key"))))
            except ValueError:
                continue
    return None


class Instance:
    """One instance of Teppi, with the keys that are believed."""

    def __init__(self, origin: str, keys: Keys | None, now: Callable[[], datetime]) -> None:
        if not origin.startswith(("https://", "http://")) or not httpx.URL(origin).host:
            raise ValueError(f"the origin {origin!r} must start with https:// or http:// and a host")
        self.origin = origin.rstrip("/")
        self.now = now
        self._pinned = cast(JSON, keys)
        self._fetched: tuple[JSON, datetime] | None = None

    def send(self, call: Call) -> Steps[Reply]:
        """Return a reply whose status is 200, 202 or 304."""
        reply = yield call
        route = call.url.removeprefix(self.origin).partition("?")[0]
        if reply.status == 429 or reply.status >= 500:
            raise UnreachableError(f"Teppi is unreachable: {route} answered {reply.status}")
        if len(reply.body) > call.limit:
            raise UntrustedError(f"Teppi's answer to {route} is over {call.limit} bytes")
        if reply.status not in (200, 202, 304):
            raise UntrustedError(f"Teppi answered {route} with {reply.status}: {reply.body[:200].decode(errors='replace')!r}")
        return reply

    def ask(self, path: str, posted: object = None) -> Steps[dict[str, JSON]]:
        """Get a JSON document, or post one and return the reply."""
        body = None if posted is None else json.dumps(posted).encode()
        reply = yield from self.send(Call(self.origin + path, body, {"Content-Type": "application/json"}))
        return parse(reply.body)

    def verify(self, document: JSON, schema: str) -> Steps[None]:
        """Raise unless a key in force has signed a document of this schema, and it has not expired."""
        if not isinstance(document, dict):
            raise UntrustedError("Teppi's answer is not a signed document")
        try:
            signed = canonical({name: value for name, value in document.items() if name != "signature"}).encode()
        except (ValueError, OverflowError, RecursionError) as error:
            raise UntrustedError("Teppi's answer has no canonical form") from error
        yield from self.verify_bytes(document, signed)
        self.require_current(document, schema)

    def verify_bytes(self, seal: dict[str, JSON], signed: bytes) -> Steps[None]:
        """Raise unless the seal has a signature of these bytes, by a key in force."""
        key = yield from self._key(seal.get("signing_key_id"))
        algorithm, _, signature = str(seal.get("signature")).partition(":")
        try:
            key.verify(base64.b64decode(signature) if algorithm == "ed25519" else b"", signed)
        except (InvalidSignature, ValueError) as error:
            raise UntrustedError("Teppi's answer has been altered: the signature does not match") from error

    def require_current(self, document: dict[str, JSON], schema: str) -> None:
        """Raise unless a document is of this schema, and has not expired."""
        if document.get("schema") != schema:
            raise UntrustedError(f"Teppi's answer is not a {schema}")
        self.require_fresh(datetime.fromisoformat(str(document["expires_at"])))

    def require_fresh(self, expires_at: datetime) -> None:
        """Raise if this time has come."""
        if self.now() >= expires_at:
            raise UntrustedError(f"By this machine's clock, Teppi's answer expired at {expires_at.isoformat()}")

    def _key(self, key_id: JSON) -> Steps[Ed25519PublicKey]:
        unlisted = UntrustedError(f"Teppi's answer is not signed by a key in force ({str(key_id)[:40]!r})")
        now, fetched = self.now(), self._fetched
        recent = fetched[0] if fetched and now - fetched[1] < _KEYS_FOR else None
        key = _key_in_force(recent if self._pinned is None else self._pinned, key_id)
        # An unknown key may be a new one.
        if key is None and self._pinned is None:
            try:
                keys = yield from self.ask("/.well-known/teppi-keys.json")
            except UnreachableError as error:
                if recent is None:
                    raise
                raise unlisted from error
            self._fetched = (keys, now)
            key = _key_in_force(keys, key_id)
        if key is None:
            raise unlisted
        return key
