-- The public record, and the tables derived from it for quick answers.

-- +goose Up
CREATE TYPE tier AS ENUM ('LIVENESS_VERIFIED', 'DELIVERY_VERIFIED', 'OUTCOME_VERIFIED');
CREATE DOMAIN share AS double precision CHECK (VALUE BETWEEN 0 AND 1);

CREATE TABLE evidence (
    -- Of the plain bytes. A count in the pattern would take ten times as long.
    hash        text PRIMARY KEY CHECK (octet_length(hash) = 71 AND hash ~ '^sha256:[0-9a-f]*$'),
    zstd        bytea,
    -- A paid request holds a live signature, so nothing is served until an
    -- entry that cites it is published.
    public      boolean NOT NULL DEFAULT false,
    -- A card is compressed with an earlier one of its series as the dictionary.
    base        text REFERENCES evidence,
    revision    integer NOT NULL DEFAULT 0,
    -- Why the bytes are not served.
    gone        text,
    -- Set while withheld bytes are kept for a probe that is still to be judged.
    needed_at   timestamptz,
    CONSTRAINT bytes_or_a_reason CHECK ((zstd IS NOT NULL) = (gone IS NULL OR needed_at IS NOT NULL))
);
ALTER TABLE evidence ALTER zstd SET STORAGE EXTERNAL;
CREATE INDEX ON evidence (needed_at) WHERE needed_at IS NOT NULL;
CREATE TRIGGER append_only BEFORE UPDATE OF hash OR DELETE OR TRUNCATE ON evidence EXECUTE FUNCTION refuse_change();

-- Everything published, in order and without gaps: the leaves of a Merkle tree.
CREATE TABLE log (
    position      bigint PRIMARY KEY CHECK (position >= 0),
    kind          text NOT NULL,
    hash          text NOT NULL UNIQUE REFERENCES evidence,
    capability_id text,
    tier          tier,
    -- The leaf's hash, then that of each subtree that it completes.
    nodes         bytea NOT NULL
);
CREATE INDEX ON log (capability_id, position);

-- The newest signed head of the log.
CREATE TABLE checkpoint (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    size     bigint NOT NULL,
    note     text NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE ON checkpoint FOR EACH ROW WHEN (NEW.size < OLD.size) EXECUTE FUNCTION refuse_change();

-- The columns repeat parts of the entry's bytes, which are the record.
CREATE TABLE entries (
    hash               text PRIMARY KEY REFERENCES evidence,
    id                 text NOT NULL UNIQUE,
    probe_id           text NOT NULL REFERENCES probes,
    capability_id      text NOT NULL REFERENCES capabilities,
    tier               tier NOT NULL,
    at                 timestamptz NOT NULL,
    contributor        text NOT NULL,
    correctness        share,
    honesty            share,
    schema_conformance share,
    liveness           share,
    price_stability    share,
    latency_ms         double precision CHECK (latency_ms >= 0),
    delivered          boolean,
    settlement_tx      text,
    -- Who was paid, in lower case, if anything settled.
    pay_to             text,
    verifier_version   text,
    -- Honesty is known only once the chain has spoken.
    attempt            text GENERATED ALWAYS AS (CASE WHEN honesty IS NOT NULL THEN probe_id END) STORED
                       CONSTRAINT honesty_needs_the_chain REFERENCES settlements,
    CONSTRAINT free_tier_is_unpaid CHECK (
        tier <> 'LIVENESS_VERIFIED' OR (correctness IS NULL AND honesty IS NULL AND settlement_tx IS NULL)),
    CONSTRAINT correctness_needs_a_schema CHECK (tier <> 'DELIVERY_VERIFIED' OR correctness IS NULL),
    CONSTRAINT correctness_needs_a_payment CHECK (correctness IS NULL OR honesty IS NOT NULL),
    CONSTRAINT transaction_is_ours FOREIGN KEY (probe_id, settlement_tx) REFERENCES settlements (probe_id, transaction)
);
CREATE INDEX ON entries (capability_id, tier, at);
CREATE INDEX ON entries (pay_to, at) WHERE pay_to IS NOT NULL;

-- Entries that are judged but not yet in the log.
CREATE TABLE unpublished (
    hash          text PRIMARY KEY REFERENCES entries,
    capability_id text NOT NULL,
    -- The evidence that becomes public with the entry.
    cites         text[] NOT NULL,
    -- If set, the entry waits until this wallet is retired.
    held_by       text REFERENCES wallets
);
CREATE INDEX ON unpublished (capability_id);

CREATE VIEW publishable AS
SELECT u.hash, u.capability_id FROM unpublished u LEFT JOIN wallets w ON w.address = u.held_by
WHERE u.held_by IS NULL OR w.retired_at IS NOT NULL;

-- The entries that anyone may see.
CREATE VIEW published AS
SELECT * FROM entries e WHERE NOT EXISTS (SELECT FROM unpublished u WHERE u.hash = e.hash);

-- Each sets one entry aside.
CREATE TABLE corrections (
    hash          text PRIMARY KEY REFERENCES evidence,
    entry         text NOT NULL UNIQUE REFERENCES entries,
    capability_id text NOT NULL REFERENCES capabilities,
    reason        text NOT NULL,
    at            timestamptz NOT NULL
);
CREATE INDEX ON corrections (capability_id);

-- A correction enters the log with the cards that follow from it, and never
-- before its entry.
CREATE TABLE unpublished_corrections (
    hash          text PRIMARY KEY REFERENCES corrections,
    capability_id text NOT NULL
);
CREATE INDEX ON unpublished_corrections (capability_id);

CREATE VIEW publishable_corrections AS
SELECT u.hash, u.capability_id FROM unpublished_corrections u JOIN corrections c USING (hash)
WHERE NOT EXISTS (SELECT FROM unpublished e WHERE e.hash = c.entry);

-- The corrections that anyone may see.
CREATE VIEW set_aside AS
SELECT * FROM corrections c WHERE NOT EXISTS (SELECT FROM unpublished_corrections u WHERE u.hash = c.hash);

-- The entries that cards are made of.
CREATE VIEW counted AS
SELECT * FROM published e WHERE NOT EXISTS (SELECT FROM set_aside c WHERE c.entry = e.hash);

-- Cards and withdrawals. Each names the one before it for its capability and tier.
CREATE TABLE cards (
    hash          text PRIMARY KEY REFERENCES evidence,
    sequence      bigint GENERATED ALWAYS AS IDENTITY,
    capability_id text NOT NULL REFERENCES capabilities,
    tier          tier NOT NULL,
    as_of         timestamptz NOT NULL,
    -- Null for a withdrawal.
    band          text,
    composite     double precision,
    sample_count  integer NOT NULL,
    settlement_tx text,
    previous      text UNIQUE REFERENCES cards
);
CREATE INDEX ON cards (capability_id, tier, sequence);

-- +goose StatementBegin
CREATE FUNCTION require_payment() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM entries
        WHERE capability_id = NEW.capability_id AND tier = NEW.tier AND settlement_tx = NEW.settlement_tx
          AND at <= NEW.as_of AND at > NEW.as_of - interval '4320 hours'
    ) THEN
        RAISE EXCEPTION 'a paid card needs a settled payment in its window'
            USING ERRCODE = 'check_violation', CONSTRAINT = 'paid_card_needs_a_payment';
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER require_payment BEFORE INSERT ON cards FOR EACH ROW
    WHEN (NEW.tier <> 'LIVENESS_VERIFIED' AND NEW.band IS NOT NULL) EXECUTE FUNCTION require_payment();

-- A seller's answer to an entry. No scoring path reads it.
CREATE TABLE counter_probes (
    hash          text PRIMARY KEY REFERENCES evidence,
    answers       text NOT NULL REFERENCES entries,
    capability_id text NOT NULL REFERENCES capabilities,
    filed_at      timestamptz NOT NULL,
    -- What it costs of the day's allowance, and whether that was the seller's
    -- own allowance, for filings that were proven beforehand.
    bytes         integer NOT NULL DEFAULT 0,
    on_proof      boolean NOT NULL DEFAULT false
);
CREATE INDEX ON counter_probes (capability_id, filed_at);
CREATE INDEX ON counter_probes (answers);

-- That a counter-probe's hash was seen on the seller's origin.
CREATE TABLE origin_proofs (
    hash          text PRIMARY KEY REFERENCES evidence,
    counter_probe text NOT NULL UNIQUE REFERENCES counter_probes,
    seen_at       timestamptz NOT NULL
);

-- The origins on which a proof is awaited.
CREATE TABLE proof_searches (
    origin  text PRIMARY KEY,
    since   timestamptz NOT NULL,
    next_at timestamptz NOT NULL
);

-- The median for a class on one day, and the list of members behind it. The
-- empty class is the whole tier, which also serves the classes that have no row.
CREATE TABLE class_medians (
    day       date NOT NULL,
    tier      tier NOT NULL,
    class     text NOT NULL,
    -- Null when the list is empty.
    median_ms double precision,
    hash      text NOT NULL REFERENCES evidence,
    PRIMARY KEY (day, tier, class)
);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON log EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON entries EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON cards EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON counter_probes EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON origin_proofs EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON corrections EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON class_medians EXECUTE FUNCTION refuse_change();

CREATE TABLE signing_keys (
    id         text PRIMARY KEY,
    purpose    text NOT NULL CHECK (purpose IN ('card', 'check')),
    public_key bytea NOT NULL CHECK (length(public_key) = 32),
    created_at timestamptz NOT NULL,
    retired_at timestamptz
);
CREATE UNIQUE INDEX ON signing_keys (purpose) WHERE retired_at IS NULL;
CREATE TRIGGER append_only BEFORE UPDATE OF id, purpose, public_key OR DELETE OR TRUNCATE ON signing_keys
    EXECUTE FUNCTION refuse_change();

-- Derived: the current card of each capability and tier.
CREATE TABLE standings (
    capability_id text NOT NULL REFERENCES capabilities,
    tier          tier NOT NULL,
    card_hash     text NOT NULL REFERENCES cards,
    leads         boolean NOT NULL,
    band          text NOT NULL,
    composite     double precision,
    p95_ms        double precision,
    figures       json NOT NULL,
    -- The earliest moment at which time alone could change its band or flags.
    review_at     timestamptz NOT NULL,
    -- As the card states it, which the catalog may since have changed.
    card_class    text NOT NULL DEFAULT 'other',
    PRIMARY KEY (capability_id, tier)
);
CREATE INDEX ON standings (review_at);
CREATE INDEX ON standings (tier, (-coalesce(composite, -1)), capability_id);

-- Derived: what the newest published entries tell a buyer.
CREATE TABLE advice (
    capability_id text PRIMARY KEY REFERENCES capabilities,
    defects       json NOT NULL,
    warnings      json NOT NULL,
    -- The last offer seen.
    pay_to        text,
    asset         text,
    amount        numeric(78, 0)
);
CREATE INDEX ON advice (pay_to);
