-- Probes outside the schedule: follow-ups, rechecks and free checks.

-- +goose Up

-- Only the triggers 'scheduled' and 'operator' enter a scorecard.
ALTER TABLE probes
    ADD trigger text NOT NULL DEFAULT 'scheduled',
    ADD may_pay boolean NOT NULL DEFAULT true;
CREATE INDEX paid_extra_probes ON probes (drawn_at) WHERE trigger IN ('follow_up', 'recheck') AND outcome = 'paid';

ALTER TABLE entries ADD trigger text NOT NULL DEFAULT 'scheduled';
CREATE INDEX failed_calls ON entries (capability_id, at) WHERE NOT delivered;

-- A view's columns are fixed when it is made, so these are made again to gain the new one.
CREATE OR REPLACE VIEW published AS
SELECT * FROM entries e WHERE NOT EXISTS (SELECT FROM unpublished u WHERE u.hash = e.hash);
CREATE OR REPLACE VIEW counted AS
SELECT * FROM published e WHERE NOT EXISTS (SELECT FROM set_aside c WHERE c.entry = e.hash);

-- The probes that have been asked for, and have not started.
CREATE TABLE extra_probes (
    capability_id text NOT NULL REFERENCES capabilities ON DELETE CASCADE,
    trigger       text NOT NULL,
    may_pay       boolean NOT NULL,
    due_at        timestamptz NOT NULL,
    -- Until a worker has picked its random time, due_at is only when it was asked for.
    at_random     boolean NOT NULL,
    times         integer NOT NULL CHECK (times >= 0),
    PRIMARY KEY (capability_id, trigger, may_pay)
);
CREATE INDEX ON extra_probes (due_at);
CREATE INDEX ON extra_probes (capability_id) WHERE at_random;

-- When callers last got a recheck of each endpoint, with a payment or without.
CREATE TABLE rechecks (
    capability_id text NOT NULL REFERENCES capabilities ON DELETE CASCADE,
    may_pay       boolean NOT NULL,
    granted_at    timestamptz NOT NULL,
    PRIMARY KEY (capability_id, may_pay)
);
