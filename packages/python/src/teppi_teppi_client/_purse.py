"""The purse sits beneath the payer, where it sees each offer that the payer is shown and each payment that leaves."""

import threading
from dataclasses import dataclass, field

import httpx

from ._errors import Refusal
from ._money import atomic_units, decimal, dollars
from ._policy import fold_address, highest_price, judge_price
from ._terms import Offer
from ._types import FindOffer

_ALREADY_PAID = "This seller has been sent a payment already, or its turn is over."


def host_of(url: httpx.URL) -> str:
    """Leave the name in ASCII, since httpx raises on decoding some valid ones, such as those with an emoji."""
    return url.raw_host.decode().removesuffix(".")


def _same_token(listed: FindOffer, offer: Offer) -> bool:
    """Compare networks too, since one address can be another token elsewhere. A short name of x402 v1 is not compared."""
    return fold_address(listed["asset"]) == fold_address(offer.asset) and (listed["network"] == offer.network or ":" not in offer.network)


@dataclass
class Purse:
    """What one call of pay_best may still spend, and on whom."""

    budget: int
    most_for_one: int
    spent: int = 0
    # The hosts and the payees that a payment may have gone to.
    paid: set[str] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def afford(self, cost: int) -> Refusal | None:
        limit = min(self.most_for_one, self.budget - self.spent)
        return Refusal("over_budget", f"It costs ${decimal(cost)}, and the most to pay is ${decimal(limit)}.") if cost > limit else None


@dataclass
class Visit:
    """The purse's record of one candidate."""

    purse: Purse
    listed: list[FindOffer]
    # The dearest offer that the payer was shown, and the hosts and payees of all that it was shown.
    cost: int = 0
    sellers: list[str] = field(default_factory=list)
    # Whether the payer sent a request through the guard, and whether it sent a payment.
    used: bool = False
    charged: bool = False
    # No payment may leave: one has, the seller is one that was paid before, or its turn is over.
    closed: bool = False

    def vet_listing(self) -> Refusal | None:
        """Save calling a candidate that has been paid on another host, or whose lowest price is out of reach."""
        if self.purse.paid & self._listed_payees():
            return Refusal("already_paid", _ALREADY_PAID)
        cheapest = self.listed[0]
        return self.purse.afford(dollars(cheapest, atomic_units(cheapest["atomic"]) or 0) or 0)

    def _listed_payees(self) -> set[str]:
        return {fold_address(listed["pay_to"]) for listed in self.listed}

    def admit(self, host: str, offer: Offer) -> Refusal | None:
        """Return a refusal unless the payer may be shown this offer from this host."""
        payee = fold_address(offer.pay_to)
        with self.purse.lock:
            # One payee in common makes it the same seller, whatever else it offers.
            self.closed |= bool(self.purse.paid & {host, payee})
            if self.closed:
                return Refusal("already_paid", _ALREADY_PAID)
            cost = self._price(offer)
            if isinstance(cost, Refusal):
                return cost
            self.cost = max(self.cost, cost)
            self.sellers += [host, payee]
        return None

    def _price(self, offer: Offer) -> int | Refusal:
        # Under another scheme, a payer may sign for more than the price, such as a deposit.
        if offer.scheme not in ("exact", "upto"):
            return Refusal("bad_terms", f"A budget can be kept only under the schemes exact and upto, and not {offer.scheme[:64]!r}.")
        amount = highest_price(offer)
        if isinstance(amount, Refusal):
            return amount
        # The offers run from the cheapest, and the dearest in a token says most about its value.
        for listed in reversed(self.listed):
            cost = dollars(listed, amount)
            if cost is not None and _same_token(listed, offer):
                # The listed offer may be another network's. Every token that Teppi knows under a short name has six decimals.
                cost = cost if ":" in offer.network else max(cost, amount)
                return judge_price(amount, listed["atomic"]) or self.purse.afford(cost) or cost
        return Refusal("bad_terms", f"Teppi gave no price in dollars for the token {offer.asset[:64]!r}.")

    def send(self, host: str, payment: bool) -> None:
        """Note a request that is about to leave. A payment counts as spent from then on, whatever comes back."""
        with self.purse.lock:
            self.used = True
            if not payment:
                return
            if self.closed or host in self.purse.paid:
                raise Refusal("already_paid", _ALREADY_PAID)
            if not self.sellers:
                raise Refusal("bad_terms", "The payment answers no 402 that was checked, so its price is not known.")
            self.charged = self.closed = True
            self.purse.spent += self.cost
            self.purse.paid.update([host], self.sellers, self._listed_payees())

    def end(self) -> None:
        """Stop a payer that is still at work from paying out of what the next candidate is given."""
        with self.purse.lock:
            self.closed = True
