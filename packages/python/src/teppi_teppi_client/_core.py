"""What a client asks of Teppi, and what it believes. The two clients make the calls."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import cast
from urllib.parse import urlencode

from ._errors import UnreachableError, UntrustedError
from ._instance import Call, Instance, Steps
from ._policy import Policy
from ._snapshot import MAX_SNAPSHOT_BYTES, Snapshot, open_snapshot
from ._types import Answer, FindAnswer, FindQuestion, Keys, Question, Recheck

_OTHER_QUESTION = "Teppi answered another question"


def _repeats(answer: Answer, question: Question) -> bool:
    echoed = (answer["url"], answer["pay_to"] or "", answer.get("network") or "")
    return echoed == (question["url"], question["pay_to"], question["network"]) and question["method"].upper() in ("", answer["method"])


class Core:
    """The state of a client."""

    def __init__(self, origin: str, policy: Policy | None, keys: Keys | None, now: Callable[[], datetime] | None) -> None:
        self.policy = policy or Policy()
        self._instance = Instance(origin, keys, now or (lambda: datetime.now(UTC)))
        self._snapshot: Snapshot | None = None
        self._holding = threading.Lock()
        # Why the last attempt to replace an expired snapshot failed.
        self._failure = ""

    def check_all(self, questions: list[Question]) -> Steps[list[Answer]]:
        if held := self._snapshot:
            if self.snapshot_expired():
                # This must not be an UnreachableError, which lets a 402 through.
                raise UntrustedError(f"the snapshot expired at {held.expires_at.isoformat()}, and no newer one could be had{self._failure}")
            return [held.answer(question) for question in questions]
        # The batch form keeps the URL out of any proxy's log.
        reply = yield from self._instance.ask("/v1/check", {"items": questions})
        items = reply.get("items")
        if not isinstance(items, list) or len(items) != len(questions):
            raise UntrustedError("Teppi left a question unanswered")
        for item in items:
            yield from self._instance.verify(item, "teppi.check.v1")
        answers = cast(list[Answer], items)
        if not all(map(_repeats, answers, questions)):
            raise UntrustedError(_OTHER_QUESTION)
        return answers

    def check_locally(self, question: Question) -> Answer | None:
        """Answer from a snapshot that is in date, if there is one. This is quicker than check_all."""
        held = self._snapshot
        return held.answer(question) if held and self._instance.now() < held.expires_at else None

    def find(self, question: FindQuestion) -> Steps[FindAnswer]:
        if unknown := question.keys() - FindQuestion.__optional_keys__:
            raise ValueError(f"a search has no field {min(unknown)!r}: it has {', '.join(FindQuestion.__annotations__)}")
        given = {name: value for name, value in question.items() if value}
        answer = yield from self._instance.ask("/v1/find?" + urlencode(given))
        yield from self._instance.verify(answer, "teppi.find.v1")
        if answer["question"] != given:
            raise UntrustedError(_OTHER_QUESTION)
        return cast(FindAnswer, answer)

    def recheck(self, url: str, method: str) -> Steps[Recheck]:
        reply = yield from self._instance.ask("/v1/recheck", {"url": url, "method": method})
        return cast(Recheck, reply)

    def fetch_snapshot(self) -> Steps[bytes]:
        held = self._snapshot
        headers = {"If-None-Match": held.etag} if held and held.etag else {}
        reply = yield from self._instance.send(Call(self._instance.origin + "/v1/snapshot", headers=headers, limit=MAX_SNAPSHOT_BYTES))
        if reply.status == 304 and held:
            self._instance.require_fresh(held.expires_at)
            return held.file
        yield from self.load_snapshot(reply.body, reply.headers.get("etag"))
        return reply.body

    def load_snapshot(self, file: bytes, etag: str | None = None) -> Steps[None]:
        snapshot = yield from open_snapshot(self._instance, file, etag)
        with self._holding:
            if self._snapshot and snapshot.issued_at < self._snapshot.issued_at:
                raise UntrustedError(f"the snapshot is older than one already seen, of {self._snapshot.issued_at.isoformat()}")
            self._snapshot = snapshot
            self._failure = ""

    def snapshot_expired(self) -> bool:
        return self._snapshot is not None and self._instance.now() >= self._snapshot.expires_at

    def renew_snapshot(self) -> Steps[None]:
        """Replace an expired snapshot, unless another caller has just done so. It is check_all that reports a failure."""
        try:
            if self.snapshot_expired():
                yield from self.fetch_snapshot()
        except (UnreachableError, UntrustedError) as error:
            self._failure = f": {error}"
