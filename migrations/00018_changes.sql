-- The public list of changes, and watchers of a URL or a host.

-- +goose Up

-- Rows are added under the log's lock, which is held until the commit. So ids become visible in their order, and a
-- reader that has seen one id can never later find a smaller one.
CREATE TABLE changes (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    capability_id text NOT NULL REFERENCES capabilities,
    change        text NOT NULL,
    code          text NOT NULL,
    says          text NOT NULL,
    was           text,
    became        text NOT NULL,
    tier          tier,
    card_hash     text,
    observed_at   timestamptz NOT NULL,
    -- What the list is filtered by. The authority is the host with its port, if the URL has one.
    host          text NOT NULL,
    authority     text NOT NULL,
    pay_to        text,
    -- Set only on a change of payee, so that the change is found under both addresses.
    former_pay_to text
);
CREATE INDEX ON changes (capability_id, id);
CREATE INDEX ON changes (host, id);
CREATE INDEX ON changes (pay_to, id);
CREATE INDEX ON changes (former_pay_to, id) WHERE former_pay_to IS NOT NULL;

-- A place is a host, a host with a port, or a URL with no query. The catalog need not have an endpoint there yet.
CREATE TABLE watched_places (
    place      text NOT NULL,
    watcher_id text NOT NULL REFERENCES watchers ON DELETE CASCADE,
    PRIMARY KEY (place, watcher_id)
);
CREATE INDEX ON watched_places (watcher_id);
