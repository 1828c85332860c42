"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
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


async def _read(chunks: AsyncIterator[bytes], limit: int) -> bytes:
    """Read to the end, or to just past the limit."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > limit:
            break
    return bytes(body)


async def _exchange(http: httpx.AsyncClient, request: httpx.Request, limit: int, seconds: float) -> tuple[httpx.Response, bytes]:
    """Send a request, and read its answer within the time."""

    async def send() -> tuple[httpx.Response, bytes]:
        async with aclosing(await http.send(request, stream=True)) as response:
            return response, await _read(response.aiter_bytes(), limit)

    # With anyio 3 beneath httpx, asyncio.timeout can let its own CancelledError escape.
    return await asyncio.wait_for(send(), seconds)


class _Rewound(httpx.AsyncByteStream):
    """A response's body, whose start can be read twice."""

    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream
        self._rest = aiter(stream)
        self._start = b""

    async def read_start(self) -> bytes:
        self._start = await _read(self._rest, MAX_TERMS_BYTES)
        return self._start

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._start
        async for chunk in self._rest:
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Guard(httpx.AsyncBaseTransport):
    """Only pay_best gives a visit."""

    def __init__(self, teppi: "AsyncTeppi", base: httpx.AsyncBaseTransport, visit: Visit | None = None) -> None:
        self._teppi = teppi
        self._base = base
        self._visit = visit

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self._visit:
            self._visit.send(host_of(request.url), carries_payment(request))
        response = await self._base.handle_async_request(request)
        if response.status_code != 402:
            return response
        try:
            response.stream = body = _Rewound(cast(httpx.AsyncByteStream, response.stream))
            demand = Demand(response.headers, await body.read_start())
            changed = await self._teppi._consult(inspect(self._teppi._core, request, demand, self._visit))
        except BaseException:
            await response.aclose()
            raise
        if changed:
            await response.aclose()
        return changed or response

    async def aclose(self) -> None:
        # In pay_best, the base outlives each candidate's guard.
        if not self._visit:
            await self._base.aclose()


class AsyncTeppi(Client[httpx.AsyncBaseTransport]):
    """Teppi for asyncio. Its arguments and methods are those of that class, which describes them."""

    def _open(self, transport: httpx.AsyncBaseTransport | None) -> None:
        self._http = httpx.AsyncClient(transport=transport, timeout=None, follow_redirects=True)
        self._renewing = asyncio.Lock()

    async def check(self, url: str, *, method: str = "", pay_to: str = "", network: str = "") -> Answer:
        """Return what Teppi knows of a URL."""
        question: Question = {"url": url, "method": method, "pay_to": pay_to, "network": network}
        return self._core.check_locally(question) or (await self._consult(self._core.check_all([question])))[0]

    async def find(self, question: FindQuestion) -> FindAnswer:
        """Return the endpoints that can do something, the best first."""
        return await self._run(self._core.find(question))

    async def recheck(self, url: str, *, method: str = "") -> Recheck:
        """Ask Teppi to probe a URL again."""
        return await self._run(self._core.recheck(url, method))

    async def fetch_snapshot(self) -> bytes:
        """Download Teppi's advice on every public endpoint, and answer from it from now on."""
        return await self._run(self._core.fetch_snapshot())

    async def load_snapshot(self, file: bytes) -> None:
        """Hold a stored file."""
        await self._run(self._core.load_snapshot(file))

    def guard(self, base: httpx.AsyncBaseTransport | None = None) -> httpx.AsyncBaseTransport:
        """Return a transport to put beneath the one that pays: `x402_httpx_transport(client, teppi.guard())`."""
        return _Guard(self, base or httpx.AsyncHTTPTransport())

    async def pay_best(
        self,
        find: FindQuestion,
        *,
        budget: str,
        request: Callable[[FindItem], httpx.Request | Awaitable[httpx.Request | None] | None],
        pay: Callable[[httpx.AsyncBaseTransport], httpx.AsyncBaseTransport],
        accept: Callable[[httpx.Response], bool] | None = None,
        recheck: bool = False,
        timeout: float = 60,  # noqa: ASYNC109 (it is for each candidate, which a caller can't arrange)
        base: httpx.AsyncBaseTransport | None = None,
        outcome: Outcome | None = None,
    ) -> Outcome:
        """Find sellers, and buy from the best one that delivers. Here `request` may be a coroutine function."""
        purchase = Purchase(find, budget, accept, outcome)
        found = await self.find(find)
        sellers = base or httpx.AsyncHTTPTransport()
        try:
            for attempt, visit in purchase.candidates(found["items"]):
                with purchase.recording(attempt, visit):
                    made = request(attempt.item)
                    if asked := await made if isinstance(made, Awaitable) else made:
                        purchase.calling(attempt)
                        payer = httpx.AsyncClient(transport=pay(_Guard(self, sellers, visit)), timeout=None, follow_redirects=True)
                        purchase.take(*await _exchange(payer, asked, MAX_RESULT_BYTES, timeout))
                if recheck and visit.charged and attempt.error:
                    await self._run(report(self._core, attempt))
        finally:
            if base is None:
                await sellers.aclose()
        return purchase.outcome

    async def aclose(self) -> None:
        """Close the connections to Teppi."""
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _consult(self, steps: Steps[T]) -> T:
        """Run steps that may read the snapshot. Callers that find it expired at the same time share one download."""
        if self._core.snapshot_expired():
            async with self._renewing:
                await self._run(self._core.renew_snapshot())
        return await self._run(steps)

    async def _run(self, steps: Steps[T]) -> T:
        try:
            call = next(steps)
            while True:
                reply = await self._send(call)
                call = steps.send(reply) if isinstance(reply, Reply) else steps.throw(reply)
        except StopIteration as end:
            return cast(T, end.value)

    async def _send(self, call: Call) -> Reply | UnreachableError:
        request = self._http.build_request(call.method, call.url, content=call.body, headers=call.headers)
        try:
            response, body = await _exchange(self._http, request, call.limit, self._timeout)
            return Reply(response.status_code, response.headers, body)
        except (httpx.RequestError, TimeoutError) as error:
            return UnreachableError(f"Teppi is unreachable: {error!r}")
