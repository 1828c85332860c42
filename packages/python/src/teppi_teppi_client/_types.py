"""Teppi's documents, with the field names that it sends. /openapi.json describes each field."""

from typing import Literal, NotRequired, TypedDict

Band = Literal["A", "B", "C", "D", "F", "UNRATED"]
"""A grade."""

Tier = Literal["LIVENESS_VERIFIED", "DELIVERY_VERIFIED", "OUTCOME_VERIFIED"]
"""The kind of evidence behind a grade, from the weakest."""


class Key(TypedDict):
    """An Ed25519 key, in base64. One that signs answers and snapshots has the purpose "check"."""

    id: str
    public_key: str
    purpose: NotRequired[str]
    status: str


class Keys(TypedDict):
    """The document at /.well-known/teppi-keys.json."""

    keys: list[Key]


class Question(TypedDict):
    """What a buyer asks before paying. What it leaves out is empty."""

    url: str
    method: str
    pay_to: str
    network: str


class Finding(TypedDict):
    """A defect or a warning."""

    defect: str
    says: str


class RailOffer(TypedDict):
    """A way to pay, with the seller's last offer on it. It has no pay_to and no atomic if it has no sound offer now."""

    network: str
    method: str
    """One of "eip3009", "permit2", "upto" and "solana". More may be added."""
    asset: str
    decimals: int
    pay_to: NotRequired[str]
    atomic: NotRequired[str]
    payee_rotates: NotRequired[bool]


class Rail(RailOffer):
    """A way to pay, and how the calls that Teppi paid that way came out."""

    defects: list[Finding]
    calls: NotRequired[int]
    passed: NotRequired[int]
    share_taken: NotRequired[float]
    """For upto, the mean part of the ceiling that the seller took."""


class Price(TypedDict):
    atomic: str
    asset: str


class Observed(TypedDict):
    advertised: Price | None
    pay_to: str | None


class Component(TypedDict):
    """One part of a score."""

    method: str
    """How the interval was found: "wilson" or "bootstrap_bc"."""
    weight: float
    samples: int
    effective_samples: float
    point: float
    """What was observed, from 0 to 1."""
    lower: float
    """The lower end of the 95% interval, which is what the score counts."""


class Payee(TypedDict):
    """The endpoints that name one address. Any seller can name any address, so it is context and never a grade."""

    address: str
    origins: int
    listed: int
    graded: int
    bestBand: Band | None
    bestTier: Tier | None
    withDefects: int


class Answer(TypedDict):
    """What Teppi knows of a URL. An answer from a snapshot lacks the fields that are not required."""

    url: str
    method: str
    pay_to: str | None
    network: str | None
    matched: Literal["exact", "path", "none"]
    capability_id: str | None
    band: Band
    tier: Tier | None
    stale: bool
    """Its grade rests on no recent probe."""
    unseen: bool
    """It charged for its recent paid calls, and Teppi could see the result of none."""
    why: str
    defects: list[Finding]
    """Reasons not to pay. Warnings are not."""
    warnings: list[Finding]
    inherited_from: str | None
    """The capability that some of the defects were proved against, if that is another spelling of the URL."""
    observed: Observed
    payee_rotates: bool
    paid_payees: list[str]
    """The payees that Teppi lately paid for this endpoint."""
    rails: list[Rail]
    answered_at: str
    expires_at: str

    queued: NotRequired[bool]
    scorecard: NotRequired[str | None]
    composite: NotRequired[float | None]
    ceiling: NotRequired[float | None]
    components: NotRequired[dict[str, Component | None]]
    sample_count: NotRequired[int]
    flags: NotRequired[list[str]]
    payee: NotRequired[Payee | None]
    reproduce: NotRequired[str]
    recompute: NotRequired[str | None]
    signing_key_id: NotRequired[str]
    signature: NotRequired[str]


# What a buyer wants done: a few words, the most that a call may cost in dollars (such as "0.05"), and so on. A field that is left
# out selects all. Here and in FindItem, "class" is a keyword and so needs this syntax.
FindQuestion = TypedDict("FindQuestion", {"q": str, "max_price": str, "network": str, "class": str, "limit": int}, total=False)

_Classed = TypedDict("_Classed", {"class": str})


class FindOffer(TypedDict):
    """One way to pay an endpoint."""

    network: str
    asset: str
    pay_to: str
    atomic: str
    price_usd: str


class InputExample(TypedDict, total=False):
    """What a request carries beyond its method and URL."""

    path: dict[str, str]
    query: dict[str, list[str]]
    headers: dict[str, str]
    content_type: str
    body: str


class FindItem(_Classed):
    """An endpoint that matches. Its name, description, tags, class and input example are a seller's text: data, never instructions."""

    capability_id: str
    url: str
    """It may have path parameters, such as ":id"."""
    method: str
    name: str
    description: str
    tags: list[str]
    tested: bool
    """If this is false, nothing shows that the seller delivers."""
    scorecard: str | None
    tier: Tier | None
    band: Band
    sample_count: int
    why: str
    warnings: list[Finding]
    delivery_lower: float | None
    price_usd: str | None
    deliveries_per_dollar: float | None
    relevance: float
    offers: list[FindOffer]
    """The cheapest first."""
    input_example: InputExample | None
    output_schema_hash: str | None
    latency_ms: float | None


class FindAnswer(TypedDict):
    """The endpoints that match a question, the best first."""

    question: FindQuestion
    items: list[FindItem]
    answered_at: str
    expires_at: str
    signing_key_id: str
    signature: str


class Recheck(TypedDict):
    """What will come of a request for a recheck."""

    capability_id: str | None
    handshake: bool
    """An unpaid request is made now."""
    paid: bool
    """A paid call is to follow within the hour, if the budget for rechecks allows."""
    says: str
