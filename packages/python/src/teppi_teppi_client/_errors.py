"""The errors that the client raises."""

from typing import Literal

from ._types import Answer

Reason = Literal[
    "defect",
    "unseen",
    "stale",
    "low_band",
    "low_tier",
    "unrated",
    "other_payee",
    "high_price",
    "bad_terms",
    "untrusted",
    "unreachable",
    "over_budget",
    "already_paid",
]


class Refusal(Exception):
    """Raised in place of a 402 that must not be paid. The request carried no payment.

    Its answer is what Teppi said, if that was the cause.
    """

    def __init__(self, reason: Reason, says: str, answer: Answer | None = None) -> None:
        super().__init__(reason, says, answer)
        self.reason = reason
        self.says = says
        self.answer = answer

    def __str__(self) -> str:
        return f"not paying ({self.reason}): {self.says}"


class UnreachableError(Exception):
    """Teppi gave no answer: no connection, a 429 or a 5xx."""


class UntrustedError(Exception):
    """What came back is not a sound answer to the question."""
