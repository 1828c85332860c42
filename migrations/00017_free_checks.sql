-- Free checks between scheduled probes, which endpoints buyers ask about, and boosts.

-- +goose Up

-- Each caller sets one of the 64 bits of callers, always the same one. No address is stored.
-- It has no foreign key, which would lock, and so write to, the row of each endpoint that is asked about. Rows last a week.
CREATE TABLE interest (
    capability_id text NOT NULL,
    day           date NOT NULL,
    callers       bigint NOT NULL,
    PRIMARY KEY (capability_id, day)
);

-- One row for each active endpoint. It is apart from capabilities, whose rows are wide, because it changes at every check.
CREATE TABLE free_checks (
    capability_id text PRIMARY KEY REFERENCES capabilities ON DELETE CASCADE,
    seller        text NOT NULL,
    asked_about   boolean NOT NULL,
    checked_at    timestamptz NOT NULL
);
CREATE INDEX ON free_checks (seller, asked_about, checked_at);

-- When each seller is next looked at for a free check.
CREATE TABLE free_check_turns (
    seller  text PRIMARY KEY REFERENCES sellers ON DELETE CASCADE,
    next_at timestamptz NOT NULL
);
CREATE INDEX ON free_check_turns (next_at);

CREATE INDEX running_free_checks ON probes (id) WHERE state = 'drawn' AND trigger IN ('watch', 'confirmation');
CREATE INDEX waiting_confirmations ON extra_probes (due_at) WHERE trigger = 'confirmation';

-- The UTC days whose boosts are fixed, even if they have none.
CREATE TABLE boost_days (
    day timestamptz PRIMARY KEY
);

-- Scheduled probes that an endpoint gets on one day, on average, beyond its usual rate.
CREATE TABLE boosts (
    capability_id text NOT NULL REFERENCES capabilities ON DELETE CASCADE,
    day           timestamptz NOT NULL REFERENCES boost_days ON DELETE CASCADE,
    per_day       double precision NOT NULL CHECK (per_day > 0),
    PRIMARY KEY (capability_id, day)
);
