"""The constructor that the blocking client and the one for asyncio share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import datetime
from typing import Generic, TypeVar

import httpx

from ._core import Core
from ._policy import Policy
from ._types import Keys

Transport = TypeVar("Transport", httpx.BaseTransport, httpx.AsyncBaseTransport)


class Client(ABC, Generic[Transport]):
    """A client that reaches Teppi through one kind of transport."""

    def __init__(
        self,
        origin: str,
        policy: Policy | None = None,
        *,
        keys: Keys | None = None,
        transport: Transport | None = None,
        timeout: float = 10,
        now: Callable[[], datetime] | None = None,
    ) -> None:
        self._core = Core(origin, policy, keys, now)
        self._timeout = timeout
        self._open(transport)

    @abstractmethod
    def _open(self, transport: Transport | None) -> None:
        """Make the HTTP client, and the lock for renewing a snapshot."""
