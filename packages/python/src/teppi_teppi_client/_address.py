"""Gives equivalent URLs one spelling, as Teppi does for a capability's id."""

import ipaddress
import re
from urllib.parse import quote

import idna

from ._errors import UntrustedError

_MAX_URL_BYTES = 2048
_DEFAULT_PORT = {"http": 80, "https": 443}
# Most routes are plainly in normal form, and normalising takes longer than all the rest of a check.
_PLAINLY_NORMAL = re.compile(r"https?://[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::[1-9][0-9]{3}|:[1-5][0-9]{4})?(?:/(?!\.)[A-Za-z0-9._-]*)+")
_PARTS = re.compile(r"(https?)://(\[[^\]/]*\]|[^/:@\\]+)(?::([0-9]{0,20}))?(/.*)?", re.IGNORECASE | re.DOTALL)
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_UNREADABLE = re.compile(r"[\x00-\x1f\x7f]|%(?![0-9A-Fa-f]{2})")
# An escape, or a character that may not stand bare in a URL.
_ESCAPABLE = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~!$&'()*+,;=:@/?]")
_BRACED = re.compile(r"^%7B([A-Za-z_][\w-]*)%7D$")


def _uniform_escapes(text: str) -> str:
    return _ESCAPABLE.sub(lambda found: quote(bytes.fromhex(found[0][1:]) if len(found[0]) == 3 else found[0].encode(), safe=""), text)


def _normal_host(written: str) -> str:
    if written.startswith("["):
        return f"[{ipaddress.IPv6Address(written[1:-1])}]"
    host = written.removesuffix(".").lower()
    if not host.isascii():
        host = idna.encode(host, uts46=True).decode()
    if not _HOST.fullmatch(host):
        raise ValueError("the host is not a valid name")
    return host


def _normal_path(path: str) -> str:
    kept: list[str] = []
    segments = _uniform_escapes(path).split("/")[1:]
    for segment in segments:
        if segment == "..":
            kept = kept[:-1]
        elif segment != ".":
            kept.append(_BRACED.sub(r":\1", segment))
    if segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)


def _normal_route(route: str) -> str:
    parts = _PARTS.fullmatch(route)
    if not parts or _UNREADABLE.search(route):
        raise ValueError("it must be an http or https URL, with no user name")
    scheme = parts[1].lower()
    port = int(parts[3] or _DEFAULT_PORT[scheme])
    if not 0 < port < 65536:
        raise ValueError("the port is not between 1 and 65535")
    return f"{scheme}://{_normal_host(parts[2])}{'' if port == _DEFAULT_PORT[scheme] else f':{port}'}{_normal_path(parts[4] or '/')}"


def _normal_query(query: str) -> str:
    pairs = sorted(filter(None, _uniform_escapes(query).split("&")), key=lambda pair: pair.partition("=")[0])
    return "?" + "&".join(pairs) if pairs else ""


def normalize(url: str) -> tuple[str, str]:
    """Return a URL's normal form in two parts: the route, and the query with its "?"."""
    route, _, query = url.strip().partition("#")[0].partition("?")
    try:
        if len(route) <= _MAX_URL_BYTES and not _PLAINLY_NORMAL.fullmatch(route):
            route = _normal_route(route)
        if len(route) > _MAX_URL_BYTES:
            raise ValueError(f"it is longer than {_MAX_URL_BYTES} bytes")
        return route, _normal_query(query) if query else ""
    except ValueError as error:
        # The instance would refuse the question, which is the same error.
        raise UntrustedError(f"{route[:200]!r} can't be checked: {error}") from error
