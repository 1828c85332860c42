"""The client for code that blocks."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Self, cast

import httpx

from ._client import Client
from ._errors import UnreachableError
from ._guard import carries_payment, inspect
from ._instance import Call, Reply, Steps, T
from ._purchase import MAX_RESULT_BYTES, Outcome, Purchase, report
from ._purse import Visit, host_of
from ._terms import MAX_TERMS_BYTES, Demand
from ._types import Answer, FindAnswer, FindItem, FindQuestion, Question, Recheck


def _read(chunks: Iterable[bytes], limit: int, deadline: float | None) -> bytes:
    """Read to the end, or to just past the limit. The timeouts of httpx are for each read, so a deadline is checked here."""
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > limit:
            break
        if deadline is not None and time.monotonic() > deadline:
            raise httpx.ReadTimeout("the answer took too long")
    return bytes(body)


class _Rewound(httpx.SyncByteStream):
    """A response's body, of which the start has been read."""

    def __init__(self, stream: httpx.SyncByteStream, deadline: float | None) -> None:
        self._stream = stream
        self._rest = iter(stream)
        self.start = _read(self._rest, MAX_TERMS_BYTES, deadline)

    def __iter__(self) -> Iterator[bytes]:
        yield self.start
        yield from self._rest

    def close(self) -> None:
        self._stream.close()


class _Guard(httpx.BaseTransport):
    """Only pay_best gives a visit and a deadline."""

    def __init__(self, teppi: "Teppi", base: httpx.BaseTransport, visit: Visit | None = None, deadline: float | None = None) -> None:
        self._teppi = teppi
        self._base = base
        self._visit = visit
        self._deadline = deadline

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if self._visit:
            self._visit.send(host_of(request.url), carries_payment(request))
        if self._deadline is not None:
            left = max(self._deadline - time.monotonic(), 0.001)
            request.extensions = {**request.extensions, "timeout": httpx.Timeout(left).as_dict()}
        response = self._base.handle_request(request)
        if response.status_code != 402:
            return response
        try:
            response.stream = body = _Rewound(cast(httpx.SyncByteStream, response.stream), self._deadline)
            changed = self._teppi._consult(inspect(self._teppi._core, request, Demand(response.headers, body.start), self._visit))
        except BaseException:
            response.close()
            raise
        if changed:
            response.close()
        return changed or response

    def close(self) -> None:
        # In pay_best, the base outlives each candidate's guard.
        if not self._visit:
            self._base.close()


class Teppi(Client[httpx.BaseTransport]):
    """A client of one Teppi instance, such as "https://teppi.example". It holds no wallet and signs nothing, and threads can share it.

    It believes an answer only if a key in force has signed it, it repeats the question, and it has not expired. Otherwise a method
    raises an UntrustedError, or an UnreachableError if no answer came.

    Pinned `keys` are believed in place of the instance's keys document. `transport` reaches Teppi, which has `timeout` seconds to
    answer. `now` returns a time with a zone.
    """

    def _open(self, transport: httpx.BaseTransport | None) -> None:
        self._http = httpx.Client(transport=transport, timeout=self._timeout, follow_redirects=True)
        self._renewing = threading.Lock()

    def check(self, url: str, *, method: str = "", pay_to: str = "", network: str = "") -> Answer:
        """Return what Teppi knows of a URL. A client that holds a snapshot answers from that, and asks nothing."""
        question: Question = {"url": url, "method": method, "pay_to": pay_to, "network": network}
        return self._core.check_locally(question) or self._consult(self._core.check_all([question]))[0]

    def find(self, question: FindQuestion) -> FindAnswer:
        """Return the endpoints that can do something, the best first."""
        return self._run(self._core.find(question))

    def recheck(self, url: str, *, method: str = "") -> Recheck:
        """Ask Teppi to probe a URL again, as after a paid call that went wrong. The reply says what will happen, and is not signed."""
        return self._run(self._core.recheck(url, method))

    def fetch_snapshot(self) -> bytes:
        """Download Teppi's advice on every public endpoint, unless the client holds that very file.

        From then on check and guard answer from it, and tell Teppi nothing. Call it again from time to time for newer advice. Once the
        snapshot has expired, the client fetches another by itself, and refuses everything as untrusted while it can't.

        It returns the file, which load_snapshot takes. After an error, the client keeps what it held.
        """
        return self._run(self._core.fetch_snapshot())

    def load_snapshot(self, file: bytes) -> None:
        """Hold a stored file. With pinned keys it needs no network. It refuses one that has expired, or is older than one it has held."""
        self._run(self._core.load_snapshot(file))

    def guard(self, base: httpx.BaseTransport | None = None) -> httpx.BaseTransport:
        """Return a transport to put beneath the one that pays.

        It raises a Refusal in place of a 402 that must not be paid, and takes out of any other 402 the offers that must not be. Each
        offer is judged by the answer for its own network. Every other response passes untouched, and Teppi is not told of it. If the
        request carried a payment, a bad 402 comes back without its terms, and nothing is raised.
        """
        return _Guard(self, base or httpx.HTTPTransport())

    def pay_best(
        self,
        find: FindQuestion,
        *,
        budget: str,
        request: Callable[[FindItem], httpx.Request | None],
        pay: Callable[[httpx.BaseTransport], httpx.BaseTransport],
        accept: Callable[[httpx.Response], bool] | None = None,
        recheck: bool = False,
        timeout: float = 60,
        base: httpx.BaseTransport | None = None,
        outcome: Outcome | None = None,
    ) -> Outcome:
        """Find sellers, and buy from the best one that the policy allows. If that fails, go on to the next one on another host.

        It sends no host and no payee a second payment. If none delivers, the outcome has no response.

        Args:
            find: Selects the candidates. Its max_price also holds for the price that a seller really asks.
            budget: The most to spend on all candidates together, in dollars, such as "0.05".
            request: Returns the request to send to a candidate, or None to pass it over.
            pay: Wraps a transport in your x402 client. The result must send every request through the transport that it was given.
            accept: Says whether a response is what you paid for. By default, any 2xx is.
            recheck: Asks Teppi to probe a seller that was sent a payment and did not deliver.
            timeout: How many seconds each candidate has.
            base: Reaches the sellers. It is closed at the end only if it is the default.
            outcome: A new Outcome to fill in, which says what was spent even if the purchase ends in an exception.
        """
        purchase = Purchase(find, budget, accept, outcome)
        found = self.find(find)
        sellers = base or httpx.HTTPTransport()
        try:
            for attempt, visit in purchase.candidates(found["items"]):
                with purchase.recording(attempt, visit):
                    if asked := request(attempt.item):
                        purchase.calling(attempt)
                        deadline = time.monotonic() + timeout
                        payer = httpx.Client(transport=pay(_Guard(self, sellers, visit, deadline)), follow_redirects=True)
                        with closing(payer.send(asked, stream=True)) as response:
                            purchase.take(response, _read(response.iter_bytes(), MAX_RESULT_BYTES, deadline))
                if recheck and visit.charged and attempt.error:
                    self._run(report(self._core, attempt))
        finally:
            if base is None:
                sellers.close()
        return purchase.outcome

    def close(self) -> None:
        """Close the connections to Teppi."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _consult(self, steps: Steps[T]) -> T:
        """Run steps that may read the snapshot. Callers that find it expired at the same time share one download."""
        if self._core.snapshot_expired():
            with self._renewing:
                self._run(self._core.renew_snapshot())
        return self._run(steps)

    def _run(self, steps: Steps[T]) -> T:
        try:
            call = next(steps)
            while True:
                reply = self._send(call)
                call = steps.send(reply) if isinstance(reply, Reply) else steps.throw(reply)
        except StopIteration as end:
            return cast(T, end.value)

    def _send(self, call: Call) -> Reply | UnreachableError:
        deadline = time.monotonic() + self._timeout
        try:
            with self._http.stream(call.method, call.url, content=call.body, headers=call.headers) as response:
                return Reply(response.status_code, response.headers, _read(response.iter_bytes(), call.limit, deadline))
        except httpx.RequestError as error:
            return UnreachableError(f"Teppi is unreachable: {error!r}")
