-- Advice for each rail, and what a check needs to find another spelling of an accused endpoint.

-- +goose Up
ALTER TABLE entries
    -- The rail of a paid call: its network, and its method unless that is EIP-3009.
    ADD paid_on     text,
    ADD paid_by     text,
    -- The payee of a call that failed because that payee had no token account.
    ADD no_account  text,
    -- The part of an upto ceiling that was taken.
    ADD share_taken float8;

-- These columns only repeat what an entry's bytes say, so filling them in changes no record.
ALTER TABLE entries DISABLE TRIGGER append_only;
UPDATE entries e SET paid_on = r.network FROM receipts r WHERE r.probe_id = e.probe_id AND e.tier <> 'LIVENESS_VERIFIED';
ALTER TABLE entries ENABLE TRIGGER append_only;

-- A view's columns are fixed when it is made, so these are made again to gain the new ones.
CREATE OR REPLACE VIEW published AS
SELECT * FROM entries e WHERE NOT EXISTS (SELECT FROM unpublished u WHERE u.hash = e.hash);
CREATE OR REPLACE VIEW counted AS
SELECT * FROM published e WHERE NOT EXISTS (SELECT FROM set_aside c WHERE c.entry = e.hash);

-- The same for every spelling of a URL: either scheme, with or without slashes at the end. A host's templates share one.
CREATE FUNCTION spelling_key(origin text, path text, templated boolean) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT split_part(origin, '://', 2) || CASE WHEN templated THEN '/:' ELSE rtrim(path, '/') END
$$;

ALTER TABLE advice
    -- In millionths of a dollar, whatever the token's decimals. pay_to, asset and amount repeat the first of rails, if it is on offer.
    ALTER amount TYPE numeric,
    -- As /v1/check gives them.
    ADD rails             jsonb NOT NULL DEFAULT '[]',
    ADD paid_payees       text[] NOT NULL DEFAULT '{}',
    ADD unseen            boolean NOT NULL DEFAULT false,
    -- For a buyer on a network that none of rails is on.
    ADD defects_elsewhere json NOT NULL DEFAULT '[]',
    -- Whether it has the warning of that name.
    ADD always_empty      boolean NOT NULL DEFAULT false,
    -- Whether a paid call has passed within the alarm's window.
    ADD passed            boolean NOT NULL DEFAULT false,
    -- Its spelling_key, if it has not_delivering or kept_money for any buyer.
    ADD accused_at        text,
    -- The offers in its last few 402s, which only the issuer reads.
    ADD quotes            json NOT NULL DEFAULT '[]';

-- Until an endpoint's next probe, its one known offer is its only rail, and its defects hold on every network.
WITH calls AS (
    SELECT capability_id, at, delivered, unseen, paid_on, pay_to, newest FROM (
        SELECT *, max(at) OVER (PARTITION BY capability_id) AS newest FROM counted) e
    WHERE tier <> 'LIVENESS_VERIFIED' AND at > newest - interval '2160 hours'
), on_network AS (
    SELECT capability_id, paid_on, count(delivered) AS calls, count(*) FILTER (WHERE delivered) AS passed FROM calls GROUP BY 1, 2
), overall AS (
    SELECT capability_id, bool_or(delivered) AS passed,
        (array_agg(unseen ORDER BY at DESC) FILTER (WHERE unseen OR delivered))[1:3] = '{t,t,t}' AS unseen
    FROM calls GROUP BY 1
), paid AS (
    SELECT capability_id, (array_agg(pay_to ORDER BY at DESC))[1:5] AS payees FROM (
        SELECT capability_id, pay_to, max(at) AS at FROM calls
        WHERE pay_to IS NOT NULL AND delivered IS NOT false AND at > newest - interval '720 hours' GROUP BY 1, 2) p
    GROUP BY 1
), tokens (asset, network) AS (VALUES
    ('0x833589fcd6edb6e08f4c7c32d4f71b54bda02913', 'eip155:8453'),
    ('0x036cbd53842c5426634e7929541ec2318f3dcf7e', 'eip155:84532'),
    ('0x3c499c542cef5e3811e1192ce70d8cc03d5c3359', 'eip155:137'),
    ('0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e', 'eip155:43114'),
    ('0xaf88d065e77c8cc2239327c5edb3a432268e5831', 'eip155:42161')
)
UPDATE advice a SET
    rails = CASE WHEN t.network IS NULL THEN '[]' ELSE jsonb_build_array(jsonb_build_object(
        'network', t.network, 'method', 'eip3009', 'asset', a.asset, 'decimals', 6, 'pay_to', a.pay_to, 'atomic', a.amount::text,
        'calls', coalesce(n.calls, 0), 'passed', coalesce(n.passed, 0), 'defects', a.defects::jsonb)) END,
    paid_payees = coalesce(p.payees, '{}'),
    unseen = coalesce(o.unseen, false),
    defects_elsewhere = a.defects,
    always_empty = a.warnings::jsonb @> '[{"defect": "always_empty"}]',
    passed = coalesce(o.passed, false),
    accused_at = CASE WHEN a.defects::jsonb @> ANY (ARRAY['[{"defect": "kept_money"}]', '[{"defect": "not_delivering"}]']::jsonb[])
        THEN spelling_key(c.origin, c.path, c.templated) END
FROM advice was JOIN capabilities c ON c.id = was.capability_id
LEFT JOIN tokens t ON t.asset = lower(was.asset)
LEFT JOIN on_network n ON n.capability_id = c.id AND n.paid_on = t.network
LEFT JOIN overall o ON o.capability_id = c.id
LEFT JOIN paid p ON p.capability_id = c.id
WHERE was.capability_id = a.capability_id;

CREATE INDEX accused ON advice (accused_at) WHERE accused_at IS NOT NULL;

-- The rails that are on offer, a row each. The offer that a check shows has position 1. The price is in dollars.
CREATE VIEW offers AS
SELECT a.capability_id, r.position, r.network, r.method, r.asset, r.decimals, r.pay_to, r.atomic, r.defects,
    trim_scale((r.atomic || 'e-' || r.decimals)::numeric) AS price
FROM advice a, ROWS FROM (
    jsonb_to_recordset(a.rails) AS (network text, method text, asset text, decimals integer, pay_to text, atomic text, defects jsonb)
) WITH ORDINALITY r (network, method, asset, decimals, pay_to, atomic, defects, position)
WHERE r.pay_to IS NOT NULL;

ALTER TABLE standings ADD stale boolean NOT NULL GENERATED ALWAYS AS (coalesce((figures -> 'flags')::jsonb ? 'stale', false)) STORED;

-- The network that a change is on, if it is not a change to what a check that names none is told.
ALTER TABLE changes ADD network text;

-- The snapshot that is being served: the hash of its content, and its date. Every API process gives the same content that date.
CREATE TABLE snapshot_date (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    content   text NOT NULL,
    issued_at timestamptz NOT NULL
);

-- These keep the search's table, findable, in step with advice and cards. They run at commit, so that its row is the last that is locked.
SELECT count(rank_capability(capability_id)) FROM (SELECT capability_id FROM advice UNION SELECT capability_id FROM standings) probed;
CREATE CONSTRAINT TRIGGER rerank AFTER INSERT OR DELETE ON advice INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION rerank();
CREATE CONSTRAINT TRIGGER rerank_changed AFTER UPDATE ON advice INITIALLY DEFERRED FOR EACH ROW
    WHEN (NEW.rails <> OLD.rails OR NEW.defects::text <> OLD.defects::text OR NEW.warnings::text <> OLD.warnings::text)
    EXECUTE FUNCTION rerank();
CREATE CONSTRAINT TRIGGER rerank AFTER INSERT OR UPDATE OR DELETE ON standings INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION rerank();
