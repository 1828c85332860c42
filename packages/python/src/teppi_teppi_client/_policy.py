"""Decides whether an offer may be paid. The Go and TypeScript clients decide alike."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ._errors import Refusal
from ._money import atomic_units
from ._terms import Offer
from ._types import Answer, Band, Tier

# How many times the observed price may be asked.
_PRICE_FACTOR = 5

# Both run from worst to best.
_BANDS = ("F", "D", "C", "B", "A")
_TIERS = ("LIVENESS_VERIFIED", "DELIVERY_VERIFIED", "OUTCOME_VERIFIED")

# USDC on Base, Polygon, Avalanche and Arbitrum. A price seen on one of them holds for the others.
_USDC = {
    "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913",
    "0x3c499c542cef5e3811e1192ce70d8cc03d5c3359",
    "0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e",
    "0xaf88d065e77c8cc2239327c5edb3a432268e5831",
}

Advice: TypeAlias = dict[str, Answer]
"""The answers about one request, by the network that was asked about. It is empty if Teppi was unreachable."""


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What the guard refuses.

    By default that is any defect, a D or an F, a seller whose recent results were all unseen, a payee other than the one observed,
    and a price over five times the observed one.
    """

    min_band: Band = "C"
    """The lowest grade that is paid."""
    min_tier: Tier = "LIVENESS_VERIFIED"
    """The weakest kind of evidence on which a grade counts."""
    refuse_unrated: bool = False
    """Refuse a seller that has no grade, to which min_band and min_tier do not apply."""
    refuse_stale: bool = False
    """Refuse a seller whose grade rests on no recent probe."""
    allow_unseen: bool = False
    """Pay a seller although Teppi could see the result of none of its recent paid calls."""
    allow_rotating_payee: bool = False
    """Pay any payee of a seller that Teppi has seen name a new one for each request."""
    allow_paid_payees: bool = False
    """Pay any payee that Teppi lately paid for the same endpoint."""
    refuse_unreachable: bool = False
    """Refuse every 402 while Teppi is unreachable. Otherwise it goes through unchecked, with a warning in the log."""
    send_query: bool = False
    """Tell Teppi a URL's query string. Set it if a seller is listed once for each query, and yours hold no secret."""

    def __post_init__(self) -> None:
        if self.min_band not in _BANDS:
            raise ValueError(f"min_band is {self.min_band!r}, not one of {', '.join(_BANDS)}")
        if self.min_tier not in _TIERS:
            raise ValueError(f"min_tier is {self.min_tier!r}, not one of {', '.join(_TIERS)}")


class _Seen(NamedTuple):
    """An offer that Teppi saw."""

    asset: str
    atomic: str
    pay_to: str
    rotates: bool


def fold_address(address: str) -> str:
    """Give a hex address one spelling. Any other, such as Solana's base58, is case-sensitive."""
    return address.lower() if address.startswith(("0x", "0X")) else address


def has_advice(policy: Policy, advice: Advice) -> bool:
    """Report whether the answers give anything to refuse on, or to compare an offer with."""
    return any(_observed(answer) or judge_seller(policy, answer) for answer in advice.values())


def judge_seller(policy: Policy, answer: Answer | None) -> Refusal | None:
    """Return a refusal unless the seller may be paid. There is none if there is no answer."""
    if answer is None:
        return None
    band, tier = answer["band"], answer["tier"]
    if answer["defects"]:
        return Refusal("defect", answer["defects"][-1]["says"], answer)
    if answer["unseen"] and not policy.allow_unseen:
        return Refusal("unseen", "It charged for its recent paid calls, and Teppi could see the result of none.", answer)
    if answer["stale"] and policy.refuse_stale:
        return Refusal("stale", "Its grade rests on no recent probe.", answer)
    if band == "UNRATED" or tier is None:
        return Refusal("unrated", answer["why"], answer) if policy.refuse_unrated else None
    if band not in _BANDS[_BANDS.index(policy.min_band) :]:
        return Refusal("low_band", f"Its band is {band} in {tier}, and the lowest to pay is {policy.min_band}.", answer)
    if tier not in _TIERS[_TIERS.index(policy.min_tier) :]:
        return Refusal("low_tier", f"Its band is of the tier {tier}, and the lowest to pay is {policy.min_tier}.", answer)
    return None


def judge(policy: Policy, advice: Advice, offer: Offer | None) -> Refusal | None:
    """Return a refusal unless an offer may be paid."""
    answer = advice.get(offer.network if offer else "") or advice.get("")
    if refusal := judge_seller(policy, answer):
        return refusal
    if offer is None:
        return Refusal("bad_terms", "An offer can't be read, or can be read in two ways.", answer)
    if answer is None:
        return None
    there = _seen_on_network(advice.get(offer.network), offer)
    # With none, it is held to the endpoint's observed offer, so that a new network dodges nothing.
    refusals = [_judge_offer(policy, answer, seen, not there, offer) for seen in there or _observed(advice[""])]
    return refusals[0] if refusals and all(refusals) else None


def _observed(answer: Answer) -> list[_Seen]:
    price, pay_to = answer["observed"]["advertised"], answer["observed"]["pay_to"]
    return [_Seen(price["asset"], price["atomic"], pay_to, answer["payee_rotates"])] if price and pay_to is not None else []


def _seen_on_network(answer: Answer | None, offer: Offer) -> list[_Seen]:
    """Take the answer for an offer's network, and return the offers that Teppi saw there: those of the same scheme, if any."""
    if answer is None or not (observed := _observed(answer)):
        return []
    offered = [
        (rail, _Seen(rail["asset"], rail.get("atomic", ""), rail["pay_to"], rail.get("payee_rotates", False)))
        for rail in answer["rails"]
        if rail.get("pay_to")
    ]
    # Rails have CAIP-2 ids. The one that a short name stands for is that of the rail with the observed offer.
    network = offer.network if ":" in offer.network else next((rail["network"] for rail, seen in offered if seen in observed), "")
    there = [(rail, seen) for rail, seen in offered if rail["network"] == network]
    alike = [(rail, seen) for rail, seen in there if (rail["method"] == "upto") == (offer.scheme == "upto")]
    return [seen for _, seen in alike or there] or observed


def _judge_offer(policy: Policy, answer: Answer, seen: _Seen, elsewhere: bool, offer: Offer) -> Refusal | None:
    payees = [seen.pay_to, *(answer["paid_payees"] if policy.allow_paid_payees else [])]
    if fold_address(offer.pay_to) not in map(fold_address, payees) and not (policy.allow_rotating_payee and seen.rotates):
        return Refusal("other_payee", f"It asks to pay {offer.pay_to[:64]!r}, but Teppi was asked to pay {seen.pay_to}.", answer)
    tokens = {fold_address(offer.asset), fold_address(seen.asset)}
    # On another network, even the same address may be a token with other decimals.
    if elsewhere and not tokens <= _USDC:
        says = f"It asks for the token {offer.asset[:64]!r} on the network {offer.network[:64]!r}, where Teppi saw no offer."
        return Refusal("bad_terms", says, answer)
    if len(tokens) > 1 and not tokens <= _USDC:
        return Refusal("bad_terms", f"It asks for the token {offer.asset[:64]!r}, but Teppi was asked for {seen.asset}.", answer)
    price = highest_price(offer, answer)
    return price if isinstance(price, Refusal) else judge_price(price, seen.atomic, answer)


def highest_price(offer: Offer, answer: Answer | None = None) -> int | Refusal:
    for text in offer.prices:
        if atomic_units(text) is None:
            return Refusal("bad_terms", f"The price {text[:64]!r} is not a whole number of atomic units.", answer)
    return max(map(int, offer.prices)) if offer.prices else Refusal("bad_terms", "An offer has no price.", answer)


def judge_price(price: int, quoted: str, answer: Answer | None = None) -> Refusal | None:
    usual = atomic_units(quoted)
    if usual is None:
        return Refusal("bad_terms", f"The price {quoted[:64]!r} that Teppi was quoted is not a whole number of atomic units.", answer)
    if price <= usual * _PRICE_FACTOR:
        return None
    return Refusal("high_price", f"It asks for {price} atomic units, over {_PRICE_FACTOR} times the {usual} that Teppi was quoted.", answer)
