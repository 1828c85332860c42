"""What pay_best decides. The two clients make the calls."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx

from ._core import Core
from ._errors import UnreachableError, UntrustedError
from ._instance import Steps
from ._money import decimal, parse_dollars
from ._purse import Purse, Visit, host_of
from ._types import FindItem, FindQuestion, Recheck

MAX_RESULT_BYTES = 64 << 20

_log = logging.getLogger(__package__)


class BypassError(Exception):
    """Ends a purchase whose payer sent nothing through the guard. It may have paid some other way, which the outcome does not count."""


@dataclass
class Attempt:
    """One candidate that pay_best called, or ruled out by its listing."""

    item: FindItem
    spent: str = "0"
    """Its part of the outcome's, and "0" unless a payment was sent."""
    error: Exception | None = None
    """Why it did not deliver. It may be a Refusal."""
    recheck: Recheck | None = None
    """Teppi's reply, if a recheck was asked for and taken."""


@dataclass
class Outcome:
    """What came of a purchase."""

    response: httpx.Response | None = None
    """The accepted response, which is the last attempt's, if a seller delivered. Its body is in memory, and at most 64 MiB."""
    spent: str = "0"
    """The most that can have been taken, in dollars, such as "0.012". It includes the calls that failed."""
    attempts: list[Attempt] = field(default_factory=list)


def _listed_host(item: FindItem) -> str:
    """Return "" if httpx can't read the URL. An error would end the purchase, perhaps after an earlier candidate was paid."""
    try:
        return host_of(httpx.URL(item["url"]))
    except httpx.InvalidURL:
        return ""


class Purchase:
    """One call of pay_best."""

    def __init__(self, find: FindQuestion, budget: str, accept: Callable[[httpx.Response], bool] | None, outcome: Outcome | None) -> None:
        if outcome not in (None, Outcome()):
            raise ValueError("the outcome must be a new Outcome()")
        self.outcome = outcome or Outcome()
        self._accept = accept
        self._purse = Purse(parse_dollars("budget", budget), parse_dollars("max_price", find.get("max_price") or budget))
        self._called: set[str] = set()

    def candidates(self, items: list[FindItem]) -> Iterator[tuple[Attempt, Visit]]:
        """Yield each seller that is worth calling, until one has delivered."""
        for item in items:
            host = _listed_host(item)
            if self.outcome.response is not None or not item["offers"] or not host or host in self._called:
                continue
            visit = Visit(self._purse, item["offers"])
            if refusal := visit.vet_listing():
                self.outcome.attempts.append(Attempt(item, error=refusal))
            else:
                yield Attempt(item), visit

    def calling(self, attempt: Attempt) -> None:
        """Note that a candidate's request is about to be given to the payer."""
        self._called.add(_listed_host(attempt.item))

    @contextmanager
    def recording(self, attempt: Attempt, visit: Visit) -> Iterator[None]:
        """Keep a candidate's error, and what it cost. That is counted even if the purchase is cancelled."""
        try:
            yield
        except Exception as error:
            attempt.error = error
        finally:
            visit.end()
            called = _listed_host(attempt.item) in self._called
            if called or attempt.error:
                self.outcome.attempts.append(attempt)
            if visit.charged:
                attempt.spent = decimal(visit.cost)
                self.outcome.spent = decimal(self._purse.spent)
        if called and not visit.used:
            raise BypassError(
                "the payer sent nothing through the transport that pay was given, so the budget can't be kept"
            ) from attempt.error

    def take(self, response: httpx.Response, body: bytes) -> None:
        """End the purchase with a response, whose body has been read and decoded, or raise if it is not accepted."""
        if len(body) > MAX_RESULT_BYTES:
            raise ValueError(f"its answer is over {MAX_RESULT_BYTES} bytes")
        stale = (b"content-encoding", b"content-length", b"transfer-encoding")
        headers = [(name, value) for name, value in response.headers.raw if name.lower() not in stale]
        whole = httpx.Response(response.status_code, headers=headers, content=body, request=response.request)
        if not (self._accept(whole) if self._accept else whole.is_success):
            raise ValueError(f"its answer, with status {whole.status_code}, was not accepted")
        self.outcome.response = whole


def report(core: Core, attempt: Attempt) -> Steps[None]:
    """Ask for a recheck. The purchase goes on without one."""
    try:
        attempt.recheck = yield from core.recheck(attempt.item["url"], attempt.item["method"])
    except (UnreachableError, UntrustedError) as error:
        _log.warning("could not ask for a recheck of %s: %s", attempt.item["url"], error)
