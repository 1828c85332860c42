"""Lets the tests in test/clients use the installed package. It reads one command on each line, and prints one result.

With the argument "async" it drives AsyncTeppi, and otherwise Teppi.
"""

import asyncio
import base64
import json
import logging.handlers
import socket
import sys
from collections.abc import Awaitable, Generator
from contextlib import suppress
from datetime import datetime
from typing import NotRequired, TypedDict, TypeVar, cast
from unittest import mock

import httpx

import teppi_teppi_client as client

T = TypeVar("T")
Result = dict[str, object]
Transport = httpx.BaseTransport | httpx.AsyncBaseTransport
Exchanges = Generator[httpx.Request, httpx.Response, httpx.Response]


class Purchase(TypedDict):
    payer: str
    budget: str
    recheck: bool
    timeout_ms: int
    accept: str
    skip: str


class Policy(TypedDict, total=False):
    """Only the options that are not flags are spelled out."""

    min_band: client.Band
    min_tier: client.Tier


class Command(TypedDict):
    """test/clients/driver_test.go describes each field."""

    do: str
    now: str
    origin: str
    policy: Policy
    keys: NotRequired[client.Keys]
    question: dict[str, str]
    find: client.FindQuestion
    file: str
    url: str
    wallet: str
    purchase: Purchase


def kind_of(error: Exception | None) -> str:
    if isinstance(error, client.Refusal):
        return f"refused {error.reason}"
    kinds = {client.UntrustedError: "untrusted", client.UnreachableError: "unreachable", client.BypassError: "bypassed"}
    return kinds.get(type(error), "failed") if error else ""


def read(response: httpx.Response | None) -> Result | None:
    if response is None:
        return None
    return {"status": response.status_code, "body": response.text, "settlement": response.headers.get("payment-response")}


async def settled(value: T | Awaitable[T]) -> T:
    return cast(T, await value) if isinstance(value, Awaitable) else value


class Payer(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """An x402 client that has the test's wallet sign."""

    def __init__(self, driver: "Driver", guarded: Transport) -> None:
        self.driver = driver
        self.habit = driver.command["purchase"]["payer"]
        self.base: Transport = driver.base if self.habit == "bypasses" else guarded

    def exchanges(self, request: httpx.Request) -> Exchanges:
        def paid(signature: str) -> httpx.Request:
            return httpx.Request(request.method, request.url, headers={"Payment-Signature": signature}, extensions=request.extensions)

        if self.habit == "unprompted":
            return (yield paid("e30="))
        demand = yield request
        if demand.status_code != 402:
            return demand
        headers = {"Payment-Required": demand.headers.get("payment-required", "")}
        signature = self.driver.http.post(self.driver.command["wallet"], headers=headers, content=demand.content).text
        if self.habit == "late":
            self.driver.late.append((self.base, paid(signature)))
            return demand
        response = yield paid(signature)
        return (yield paid(signature)) if self.habit == "retries" and not response.is_success else response

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        exchanges = self.exchanges(request)
        try:
            request = next(exchanges)
            while True:
                response = cast(httpx.BaseTransport, self.base).handle_request(request)
                if response.status_code == 402:
                    response.read()
                request = exchanges.send(response)
        except StopIteration as end:
            return cast(httpx.Response, end.value)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        exchanges = self.exchanges(request)
        try:
            request = next(exchanges)
            while True:
                response = await cast(httpx.AsyncBaseTransport, self.base).handle_async_request(request)
                if response.status_code == 402:
                    await response.aread()
                request = exchanges.send(response)
        except StopIteration as end:
            return cast(httpx.Response, end.value)


class Driver:
    """Every client shares one transport, since each new one loads the system's certificates."""

    command: Command
    teppi: client.Teppi | client.AsyncTeppi

    def __init__(self, blocking: bool) -> None:
        self.base: Transport = httpx.HTTPTransport() if blocking else httpx.AsyncHTTPTransport()
        self.http = httpx.Client(trust_env=False, timeout=60)
        self.late: list[tuple[Transport, httpx.Request]] = []

    def now(self) -> datetime:
        return datetime.fromisoformat(self.command["now"])

    async def run(self, command: Command) -> Result:
        self.command = command
        question = command["question"]
        match command["do"]:
            case "new":
                origin, policy, keys = command["origin"], client.Policy(**command["policy"]), command.get("keys")
                if isinstance(self.base, httpx.HTTPTransport):
                    self.teppi = client.Teppi(origin, policy, keys=keys, now=self.now, transport=self.base)
                else:
                    base = cast(httpx.AsyncBaseTransport, self.base)
                    self.teppi = client.AsyncTeppi(origin, policy, keys=keys, now=self.now, transport=base)
                return {}
            case "check":
                return {"answer": await settled(self.teppi.check(**question))}
            case "find":
                return {"found": await settled(self.teppi.find(command["find"]))}
            case "recheck":
                return {"recheck": await settled(self.teppi.recheck(**question))}
            case "fetch_snapshot":
                return {"file": base64.b64encode(cast(bytes, await settled(self.teppi.fetch_snapshot()))).decode()}
            case "load_snapshot":
                await settled(self.teppi.load_snapshot(base64.b64decode(command["file"])))
                return {}
            case "buy":
                return {"response": read(await self.buy(command["url"]))}
            case _:
                return await self.pay_best(command["purchase"])

    async def buy(self, url: str) -> httpx.Response:
        if isinstance(self.teppi, client.Teppi):
            payer = Payer(self, self.teppi.guard(cast(httpx.BaseTransport, self.base)))
            return httpx.Client(transport=payer, follow_redirects=True, timeout=60).get(url)
        payer = Payer(self, self.teppi.guard(cast(httpx.AsyncBaseTransport, self.base)))
        return await httpx.AsyncClient(transport=payer, follow_redirects=True, timeout=60).get(url)

    async def pay_best(self, purchase: Purchase) -> Result:
        outcome = client.Outcome()
        await settled(
            self.teppi.pay_best(
                self.command["find"],
                budget=purchase["budget"],
                request=lambda item: None if item["url"] == purchase["skip"] else httpx.Request(item["method"], item["url"]),
                pay=lambda guarded: Payer(self, guarded),
                accept=(lambda response: purchase["accept"] in response.text) if purchase["accept"] else None,
                recheck=purchase["recheck"],
                timeout=purchase["timeout_ms"] / 1000,
                base=cast(Payer, self.base),
                outcome=outcome,
            )
        )
        while self.late:
            base, request = self.late.pop()
            with suppress(client.Refusal):
                if isinstance(base, httpx.BaseTransport):
                    base.handle_request(request)
                else:
                    await base.handle_async_request(request)
        attempts = [
            {"url": a.item["url"], "spent": a.spent, "error": kind_of(a.error), "rechecked": bool(a.recheck)} for a in outcome.attempts
        ]
        return {"response": read(outcome.response), "spent": outcome.spent, "attempts": attempts}


async def main() -> None:
    log = logging.handlers.BufferingHandler(1000)
    logging.getLogger(client.__name__).addHandler(log)
    driver = Driver(blocking=sys.argv[1:] != ["async"])
    for line in sys.stdin:
        try:
            result = await driver.run(json.loads(line))
        except Exception as error:
            result = {"error": kind_of(error), "says": repr(error)}
        print(json.dumps({**result, "warned": bool(log.buffer)}), flush=True)
        log.flush()


# Not every system resolves the names under .localhost.
resolve = socket.getaddrinfo
with mock.patch("socket.getaddrinfo", lambda _, *rest, **named: resolve("127.0.0.1", *rest, **named)):
    asyncio.run(main())
