"""Find an x402 seller, and check it with Teppi before you pay."""

from ._async import AsyncTeppi
from ._errors import Reason, Refusal, UnreachableError, UntrustedError
from ._policy import Policy
from ._purchase import Attempt, BypassError, Outcome
from ._sync import Teppi
from ._types import Answer, Band, FindAnswer, Finding, FindItem, FindOffer, FindQuestion, InputExample, Key, Keys, Rail, Recheck, Tier

__all__ = [
    "Answer",
    "AsyncTeppi",
    "Attempt",
    "Band",
    "BypassError",
    "FindAnswer",
    "FindItem",
    "FindOffer",
    "FindQuestion",
    "Finding",
    "InputExample",
    "Key",
    "Keys",
    "Outcome",
    "Policy",
    "Rail",
    "Reason",
    "Recheck",
    "Refusal",
    "Teppi",
    "Tier",
    "UnreachableError",
    "UntrustedError",
]
