"""Verifies a snapshot file, and answers from it what /v1/check said when it was issued."""

import gzip
import io
import zlib
from collections.abc import Iterable
from datetime import datetime
from typing import TypedDict, cast

from ._errors import UntrustedError
from ._instance import Instance, Steps, parse
from ._match import Capability, Index, Lookup, lookup_of
from ._types import Answer, Finding, Observed, Question, Rail

MAX_SNAPSHOT_BYTES = 256 << 20

# The defects that paid calls prove, by how grave they are.
_PROVED = {"not_delivering": 1, "kept_money": 2}
_UNKNOWN: Capability = {"id": "", "method": "GET", "url": "", "band": "UNRATED"}


class _Content(TypedDict):
    issued_at: str
    expires_at: str
    networks: dict[str, str] | None
    says: dict[str, str] | None
    capabilities: list[Capability] | None


def _union(codes: Iterable[str]) -> list[str]:
    """Keep the gravest defect last."""
    return sorted(dict.fromkeys(codes), key=lambda code: _PROVED.get(code, 0))


def _defects_on(capability: Capability, network: str) -> list[str]:
    if not network:
        return capability.get("defects", [])
    there = [rail for rail in capability.get("rails", []) if rail["network"] == network]
    if not there:
        return capability.get("defects_elsewhere", [])
    offered = [rail for rail in there if "pay_to" in rail]
    codes = [code for rail in offered or there for code in rail.get("defects", [])]
    return codes and _union(codes)


def _why(capability: Capability) -> str:
    if capability is _UNKNOWN:
        return "The snapshot has no record of this URL."
    return "It has no grade." if capability["band"] == "UNRATED" else f"Its grade is {capability['band']}."


def open_snapshot(instance: Instance, file: bytes, etag: str | None) -> Steps["Snapshot"]:
    """Raise unless a key in force has signed the file, and it has not expired."""
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(file)).read(MAX_SNAPSHOT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UntrustedError(f"it is not a snapshot file: {error}") from error
    if len(content) > MAX_SNAPSHOT_BYTES:
        raise UntrustedError(f"the snapshot holds over {MAX_SNAPSHOT_BYTES} bytes")
    seal, _, body = content.partition(b"\n")
    yield from instance.verify_bytes(parse(seal), body)
    document = parse(body)
    instance.require_current(document, "teppi.snapshot.v1")
    return Snapshot(cast(_Content, document), file, etag)


class Snapshot:
    """A verified file, ready to answer from. It is never changed."""

    def __init__(self, content: _Content, file: bytes, etag: str | None) -> None:
        self.file = file
        self.etag = etag
        self.issued_at = datetime.fromisoformat(content["issued_at"])
        self.expires_at = datetime.fromisoformat(content["expires_at"])
        self._content = content
        self._networks = content["networks"] or {}
        self._says = content["says"] or {}
        self._index = Index(content["capabilities"] or [])

    def answer(self, question: Question) -> Answer:
        method = question["method"].strip().upper()
        lookup = lookup_of(method, question["url"])
        network = self._networks.get(question["network"], question["network"])
        found = self._index.match(lookup) or _UNKNOWN
        rails: list[Rail] = []
        observed: Observed = {"advertised": None, "pay_to": None}
        rotates = False
        for rail in found.get("rails", ()):
            rails.append(cast(Rail, {**rail, "defects": self._findings(rail.get("defects"))}))
            if observed["pay_to"] is None and "pay_to" in rail and network in ("", rail["network"]):
                observed = {"advertised": {"atomic": rail.get("atomic", ""), "asset": rail["asset"]}, "pay_to": rail["pay_to"]}
                rotates = rail.get("payee_rotates", False)
        codes, inherited_from = self._inherit(lookup, network, found)
        defects = self._findings(codes)
        return {
            "url": question["url"],
            "method": method or found["method"],
            "pay_to": question["pay_to"] or None,
            "network": question["network"] or None,
            "matched": "none" if found is _UNKNOWN else "exact" if found["url"] == lookup.route + lookup.query else "path",
            "capability_id": found["id"] or None,
            "band": found["band"],
            "tier": found.get("tier"),
            "stale": found.get("stale", False),
            "unseen": found.get("unseen", False),
            "why": defects[-1]["says"] if defects else _why(found),
            "defects": defects,
            "warnings": self._findings(found.get("warnings")),
            "inherited_from": inherited_from,
            "observed": observed,
            "payee_rotates": rotates,
            "paid_payees": list(found.get("paid_payees", ())),
            "rails": rails,
            "answered_at": self._content["issued_at"],
            "expires_at": self._content["expires_at"],
        }

    def _inherit(self, lookup: Lookup, network: str, found: Capability) -> tuple[list[str], str | None]:
        """Add to a match's defects those that paid calls proved against another spelling of the URL, and name that one."""
        own = _defects_on(found, network)
        for spelled in () if found.get("passed") else lookup.other_spellings():
            other = self._index.match(spelled) or _UNKNOWN
            theirs = [code for code in _defects_on(other, network) if code in _PROVED]
            if theirs and other is not found:
                codes = _union(own + theirs)
                return (codes, other["id"]) if len(codes) > len(own) else (own, None)
        return own, None

    def _findings(self, codes: list[str] | None) -> list[Finding]:
        return [{"defect": code, "says": self._says.get(code, "")} for code in codes] if codes else []
