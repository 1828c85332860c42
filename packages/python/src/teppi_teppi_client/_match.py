"""Finds a request among a snapshot's capabilities, by the rules that Teppi's API page gives."""

import re
from typing import NamedTuple, NotRequired, TypedDict

from ._address import normalize
from ._errors import UntrustedError
from ._types import Band, RailOffer, Tier

# Both run from the best match to the worst.
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_STATUSES = {"": 0, "paused": 1, "delisted": 2, "retired": 3}
_PARAMETER = re.compile(r":[A-Za-z_][\w-]*")


class SnapshotRail(RailOffer):
    defects: NotRequired[list[str]]


class Capability(TypedDict):
    """One endpoint's advice in a snapshot. Empty and false fields are left out."""

    id: str
    method: str
    url: str
    status: NotRequired[str]
    band: Band
    tier: NotRequired[Tier]
    stale: NotRequired[bool]
    unseen: NotRequired[bool]
    passed: NotRequired[bool]
    defects: NotRequired[list[str]]
    defects_elsewhere: NotRequired[list[str]]
    warnings: NotRequired[list[str]]
    paid_payees: NotRequired[list[str]]
    rails: NotRequired[list[SnapshotRail]]


class Lookup(NamedTuple):
    """A request in normal form. An empty method is any."""

    method: str
    route: str
    query: str

    def other_spellings(self) -> list["Lookup"]:
        """Return the same request with the other scheme, and with or without a slash at the end of its path."""
        scheme, _, rest = self.route.partition("://")
        bare = rest.rstrip("/")
        schemes = (scheme, "http" if scheme == "https" else "https")
        routes = dict.fromkeys(f"{scheme}://{path}" for scheme in schemes for path in (rest, bare, bare + "/") if "/" in path)
        return [Lookup(self.method, route, self.query) for route in routes if route != self.route]

    def rank(self, capability: Capability) -> tuple[bool, bool, int, int, int, str]:
        """Of two matches, the better one sorts first."""
        route, status = _route_of(capability), capability.get("status", "")
        inexact, gone = capability["url"] != self.route + self.query, status in ("delisted", "retired")
        parameters = 0 if route == self.route else route.count("/:")
        return inexact, gone, _METHODS.index(capability["method"]), parameters, _STATUSES.get(status, -1), capability["id"]


def lookup_of(method: str, url: str) -> Lookup:
    """Take a method in capitals."""
    if method and method != "HEAD" and method not in _METHODS:
        raise UntrustedError(f"method {method[:20]!r} is not one of {', '.join(_METHODS)}")
    return Lookup("GET" if method == "HEAD" else method, *normalize(url))


def _route_of(capability: Capability) -> str:
    return capability["url"].partition("?")[0]


def _covers(template: str, route: str) -> bool:
    ours, theirs = template.split("/"), route.split("/")
    return len(ours) == len(theirs) and all(a == b or (b and _PARAMETER.fullmatch(a)) for a, b in zip(ours, theirs, strict=True))


class Index:
    """Holds capabilities by their URL without its query or, for a template, by what comes before its first parameter."""

    def __init__(self, capabilities: list[Capability]) -> None:
        self._routes: dict[str, list[Capability]] = {}
        self._templates: dict[str, list[Capability]] = {}
        for capability in capabilities:
            key, templated, _ = _route_of(capability).partition("/:")
            (self._templates if templated else self._routes).setdefault(key, []).append(capability)

    def match(self, lookup: Lookup) -> Capability | None:
        method, route, _ = lookup
        found = self._routes.get(route, [])
        end = route.find("/", len("https://"))
        while end >= 0:
            if templates := self._templates.get(route[:end]):
                found = found + [template for template in templates if _covers(_route_of(template), route)]
            end = route.find("/", end + 1)
        if method:
            found = [capability for capability in found if capability["method"] == method]
        if not found:
            return None
        return min(found, key=lookup.rank) if len(found) > 1 else found[0]
