-- What is probed, and when.

-- +goose Up
CREATE TABLE instance (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Fixed by the first network configured: test money and real money never
    -- share a record.
    test_networks boolean,
    -- Stops all signing.
    paused        boolean NOT NULL DEFAULT false,
    -- Draws wait until then, because our own network was seen to be down.
    offline_until timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO instance DEFAULT VALUES;

CREATE TABLE sellers (
    seller          text PRIMARY KEY,
    -- No probe of this seller starts earlier, in any process.
    next_slot_at    timestamptz NOT NULL DEFAULT 'epoch',
    -- Where and when it last answered, so that it can witness our network.
    answered_origin text,
    answered_at     timestamptz
);
CREATE INDEX ON sellers (answered_at DESC) WHERE answered_at IS NOT NULL;

-- Columns that hold a seller's text are json, because jsonb refuses \u0000.
CREATE TABLE capabilities (
    id            text PRIMARY KEY,
    method        text NOT NULL,
    url           text NOT NULL,
    origin        text NOT NULL,
    path          text NOT NULL,
    templated     boolean NOT NULL,
    seller        text NOT NULL REFERENCES sellers,
    -- No listing names its method, so GET was taken.
    method_assumed boolean NOT NULL DEFAULT false,
    -- The operator's name, class and price win over a listing's.
    name          text NOT NULL,
    own_name      text,
    own_class     text,
    listed_class  text,
    class         text NOT NULL GENERATED ALWAYS AS (coalesce(own_class, listed_class, 'other')) STORED,
    -- "delisted" is retired by a sync, which a later sync may undo.
    status        text NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'paused', 'retired', 'delisted')),
    -- The operator's own word on paying; null leaves it to the rules.
    pay           boolean,
    -- Here only because a buyer asked about it. Until the operator or a listing
    -- names it, pay is false and is not the operator's word.
    asked         boolean NOT NULL DEFAULT false,
    price         numeric(78, 0) CHECK (price > 0),
    own_price     numeric(78, 0),
    draws_per_day double precision CHECK (draws_per_day > 0),
    inputs        json NOT NULL DEFAULT '[]',
    declared      json NOT NULL DEFAULT '{}',
    -- What its 402s have taught us; null until it has answered with terms.
    learned       json,
    added_at      timestamptz NOT NULL,
    next_draw_at  timestamptz NOT NULL
);
CREATE INDEX ON capabilities (next_draw_at) WHERE status = 'active';
CREATE INDEX ON capabilities (origin, path, method, status, id);
CREATE INDEX ON capabilities (origin, split_part(path, '/:', 1)) WHERE templated;

-- Which listings name a capability. It is delisted when the last one drops it.
CREATE TABLE listings (
    source        text NOT NULL,
    capability_id text NOT NULL REFERENCES capabilities,
    seen_at       timestamptz NOT NULL,
    -- What this listing says of it; null where it says nothing.
    name          text,
    class         text,
    price         numeric(78, 0),
    method_named  boolean NOT NULL DEFAULT false,
    input         json,
    output_schema json,
    PRIMARY KEY (source, capability_id)
);
CREATE INDEX ON listings (capability_id);

-- One row for each draw, or for a run of missed ones.
CREATE TABLE probes (
    id            text PRIMARY KEY,
    capability_id text NOT NULL REFERENCES capabilities,
    drawn_at      timestamptz NOT NULL,
    draws         integer NOT NULL DEFAULT 1 CHECK (draws > 0),
    state         text NOT NULL CHECK (state IN ('drawn', 'paying', 'answered', 'done')),
    -- "paid", or why the draw was not.
    outcome       text,
    -- Why the seller was not judged, if it was not.
    inconclusive  text,
    -- A paid request with no stored answer by then is lost.
    lost_at       timestamptz,
    observation   json,
    CHECK ((state = 'drawn') = (outcome IS NULL))
);
CREATE INDEX ON probes (capability_id, drawn_at);
CREATE INDEX ON probes (drawn_at);
CREATE INDEX ON probes (state) WHERE state <> 'done';
