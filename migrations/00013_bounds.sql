-- Holds on sellers, their daily allowance of bytes, and endpoints that are known only from a lookup.

-- +goose Up

-- No probe of a seller starts before held_until. held_because is a whole sentence. Both stay after the hold has ended.
ALTER TABLE sellers
    ADD COLUMN held_until   timestamptz,
    ADD COLUMN held_because text,
    ADD CONSTRAINT sellers_hold_has_a_cause CHECK ((held_until IS NULL) = (held_because IS NULL));

ALTER TABLE sellers
    -- What its probes have stored on bytes_day, a day in UTC.
    ADD COLUMN bytes_day     date,
    ADD COLUMN bytes_kept    bigint NOT NULL DEFAULT 0 CHECK (bytes_kept >= 0),
    -- The pause that followed its last probe, for the processes that fetch its origin proofs.
    ADD COLUMN pace          interval NOT NULL DEFAULT '2 seconds',
    -- Its last turn went to such a fetch, so a probe that is due goes next.
    ADD COLUMN turn_was_lent boolean NOT NULL DEFAULT false;

-- The memory, in bytes, that judging its large answers will take.
ALTER TABLE probes ADD COLUMN weight bigint NOT NULL DEFAULT 0;

-- URLs that are known only because a buyer asked about them. Nothing that is published reads this table.
CREATE TABLE lookups (
    url      text PRIMARY KEY,
    seller   text NOT NULL,
    asked_at timestamptz NOT NULL,
    -- When its last unpaid request was queued or, once that has been made, when it ended.
    tried_at timestamptz NOT NULL,
    waiting  boolean NOT NULL,
    -- Its last terms, by HTTP method. Null until it has answered with terms.
    quotes   json
);
CREATE INDEX ON lookups (seller) WHERE quotes IS NOT NULL;

-- The first release put every URL that was looked up in the catalog. Those rows stay, since the log cites them. But they are
-- no longer listed or probed, until their 402 is seen to declare them for discovery. A template could come only from such a 402.
ALTER TABLE capabilities
    ADD COLUMN undeclared boolean NOT NULL DEFAULT false,
    ADD COLUMN private    boolean NOT NULL GENERATED ALWAYS AS (asked AND undeclared) STORED;
UPDATE capabilities SET undeclared = true, status = CASE status WHEN 'active' THEN 'delisted' ELSE status END WHERE asked AND NOT templated;
