"""What the guard does with a 402. It sits beneath the code that pays, so that code never sees a bad one."""

import logging
import re

import httpx

from ._core import Core
from ._errors import Refusal, UnreachableError, UntrustedError
from ._instance import Steps
from ._policy import Advice, has_advice, judge, judge_seller
from ._purse import Visit, host_of
from ._terms import Demand, Listed, Terms

# This keeps the questions about one 402 within a batch.
_MAX_NETWORKS = 99
# What Teppi takes as a network. An offer with any other name is judged as one with none.
_NETWORK_NAME = re.compile(r"[\w-]{1,64}(:[\w-]{1,64})?", re.ASCII)

_log = logging.getLogger(__package__)


def carries_payment(request: httpx.Request) -> bool:
    return bool(request.headers.get("payment-signature") or request.headers.get("x-payment"))


def inspect(core: Core, request: httpx.Request, demand: Demand, visit: Visit | None) -> Steps[httpx.Response | None]:
    """Return the 402 that the payer may see, or None if that is the seller's own. Only pay_best gives a visit."""
    try:
        changed = yield from _vet(core, request, demand, visit)
    except Refusal as refusal:
        if not carries_payment(request):
            raise
        # An error would claim that nothing was paid, and lose the settlement header.
        changed = demand.without_terms(f"not paying again: {refusal.says}")
    return httpx.Response(402, headers=changed.headers, stream=httpx.ByteStream(changed.body)) if changed else None


def _vet(core: Core, request: httpx.Request, demand: Demand, visit: Visit | None) -> Steps[Demand | None]:
    copies = demand.terms()
    advice = yield from _advise(core, request, copies)
    if visit is None and not has_advice(core.policy, advice):
        return None

    of_seller = judge_seller(core.policy, advice.get(""))
    if not copies and (of_seller or not carries_payment(request)):
        raise of_seller or Refusal("bad_terms", "The 402 has no x402 terms to compare with what Teppi observed.", advice.get(""))

    def objection(item: Listed) -> Refusal | None:
        refusal = judge(core.policy, advice, item.offer)
        return refusal or (visit.admit(host_of(request.url), item.offer) if visit and item.offer else None)

    # Only the offers that may be paid are kept, since a payer may choose any.
    kept: list[tuple[Terms, list[Listed]]] = []
    for terms in copies:
        if terms.fault:
            raise of_seller or Refusal("bad_terms", terms.fault, advice.get(""))
        refusals = [objection(item) for item in terms.listed]
        if refusals[0] and all(refusals):
            raise refusals[0]
        kept.append((terms, [item for item, refusal in zip(terms.listed, refusals, strict=True) if not refusal]))
    return demand.with_offers(kept)


def _advise(core: Core, request: httpx.Request, copies: list[Terms]) -> Steps[Advice]:
    """Ask about a request once with no network, and once for each network on offer."""
    # The question comes from our own request, never from what the seller calls itself.
    target = request.url.raw_path if core.policy.send_query else request.url.raw_path.partition(b"?")[0]
    url = f"{request.url.scheme}://{request.url.netloc.decode()}{target.decode()}"
    named = (item.offer.network for terms in copies for item in terms.listed if item.offer)
    networks = ["", *dict.fromkeys(filter(_NETWORK_NAME.fullmatch, named))]
    if len(networks) > _MAX_NETWORKS + 1:
        raise Refusal("bad_terms", f"Its offers are on over {_MAX_NETWORKS} networks.")
    try:
        answers = yield from core.check_all([{"url": url, "method": request.method, "pay_to": "", "network": name} for name in networks])
    except UntrustedError as error:
        raise Refusal("untrusted", str(error)) from error
    except UnreachableError as error:
        if core.policy.refuse_unreachable:
            raise Refusal("unreachable", str(error)) from error
        _log.warning("letting a 402 from %s through unchecked: %s", request.url.host, error)
        return {}
    return dict(zip(networks, answers, strict=True))
