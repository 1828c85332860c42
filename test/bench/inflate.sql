-- A year of the market, made up. inflate.go runs one step at a time, without triggers or foreign keys.
--
-- It first fills the temporary tables given, with the sizes, and endpoints. Of n endpoints, each is paid 100 times, in turn.
-- n wallets pay, n/50 at a time, and keep to the rules on resting and on paying a seller again.

-- step: the catalog
CREATE FUNCTION pg_temp.hex(label text, n bigint) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT encode(sha256(label::bytea || int8send(n)), 'hex')
$$;
CREATE FUNCTION pg_temp.address(label text, n bigint) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '0x' || left(pg_temp.hex(label, n), 40)
$$;

-- One endpoint in twenty keeps the money, and has a payee of its own. The rest share their seller's.
ALTER TABLE endpoints ADD thief boolean, ADD pay_to text, ADD price numeric;
UPDATE endpoints SET thief = i % 20 = 1, price = 1000 * (1 + i % 50),
    pay_to = CASE WHEN i % 20 = 1 THEN pg_temp.address('thief', i) ELSE pg_temp.address(seller, 0) END;
ANALYZE endpoints, given;

INSERT INTO sellers (seller) SELECT DISTINCT seller FROM endpoints;
INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, description, listed_class, pay, price, added_at, next_draw_at)
SELECT id, 'GET', origin || path, origin, path, false, seller, 'Endpoint ' || i, description, 'class' || i % 20, true, price,
    began, ended + interval '1 year'
FROM endpoints, given;
SELECT index_capabilities(ARRAY(SELECT id FROM endpoints));
INSERT INTO demand (capability_id, network, pay_to, quote, draws_per_day, asked_at)
SELECT id, network, pay_to, price, 2.0 / 7, ended FROM endpoints, given;

-- An honest endpoint fails 2% of its calls and charges for them, and 3% more for nothing. The first, whose pages are timed,
-- charges for a failure in one call of five.
CREATE TEMPORARY VIEW calls AS
SELECT n, i, id AS capability_id, seller, pay_to, price, network, at, extract(epoch FROM at)::bigint AS block,
    'prb_' || left(md5(int8send(n)), 16) AS probe_id,
    n / (2 * size) * (size / 50) + n % (size / 50) AS wallet,
    NOT thief AND luck >= CASE i WHEN 0 THEN 20 ELSE 5 END AS delivered,
    CASE WHEN thief OR luck NOT BETWEEN 2 AND 4 THEN '0x' || pg_temp.hex('transaction', n) END AS transaction, luck
FROM (
    SELECT n, size, network, (n + n / size % 2 * (size / 100)) % size AS i, (hashint8(n) & 1048575) % 100 AS luck,
        began + n * 365 * 864 / size * interval '1 second' AS at
    FROM (SELECT size, network, began, generate_series(0, 100 * size - 1) AS n FROM given) numbered
) c JOIN endpoints USING (i);

-- step: wallets
CREATE TEMPORARY TABLE retired AS
SELECT w, pg_temp.address('wallet', w) AS address, pg_temp.address('funder', 0) AS funder, network,
    began + w / (size / 50) * interval '7.3 days' - interval '1 hour' AS funded_at,
    began + (w / (size / 50) + 1) * interval '7.3 days' AS retired_at, 0::numeric AS spent
FROM given, generate_series(0, size - 1) w;
UPDATE retired SET spent = paid.spent
FROM (SELECT wallet, sum(price) FILTER (WHERE luck NOT BETWEEN 2 AND 4 OR i % 20 = 1) AS spent FROM calls GROUP BY 1) paid WHERE wallet = w;

INSERT INTO wallets (address, contributor, last_used_at, serves_until, retired_at)
SELECT address, 'w_' || w, retired_at, retired_at, retired_at FROM retired;
INSERT INTO balances (wallet, network, amount, checked_at) SELECT address, network, 0, retired_at FROM retired;
INSERT INTO funding_wallets (address, imported) SELECT DISTINCT funder, true FROM retired;
INSERT INTO funding_balances (wallet, network, amount, gas_wei, checked_at) SELECT DISTINCT funder, network, 1e10, 1e18, now() FROM retired;
INSERT INTO transfers (kind, network, payer, payee, funder, amount, nonce, signature, capped, opened_at, valid_before, start_block,
    state, transaction, block_number)
SELECT kind, network, payer, payee, funder, amount, '0x' || pg_temp.hex(kind, w), '', true, at, at + interval '1 hour', block,
    'settled', '0x' || pg_temp.hex(kind, ~w), block + 1
FROM retired, LATERAL (VALUES ('top_up', funder, address, spent + 1e6, funded_at), ('sweep', address, funder, 1e6, retired_at))
    moves (kind, payer, payee, amount, at), LATERAL (SELECT extract(epoch FROM at)::bigint AS block) b
ORDER BY at;
INSERT INTO carriers (hash, transfer_id, network, funder, account_nonce, raw, signed_at, gas_wei, coin_price, final)
SELECT transaction, id, network, funder, id, '', opened_at, 1e12, 3e9, true FROM transfers;

-- step: probes
INSERT INTO probes (id, capability_id, drawn_at, state, outcome) SELECT probe_id, capability_id, at, 'done', 'paid' FROM calls;

-- step: receipts
INSERT INTO receipts (payload_hash, probe_id, wallet, seller, network, pay_to, nonce, listed, quote, opened_at, valid_before, start_block)
SELECT 'sha256:' || pg_temp.hex('payload', n), probe_id, pg_temp.address('wallet', wallet), seller, network, pay_to,
    '0x' || pg_temp.hex('nonce', n), price, price, at, at + interval '1 minute', block
FROM calls;

-- step: settlements
INSERT INTO settlements (probe_id, amount, transaction, block_number, block_hash, resolved_at)
SELECT probe_id, CASE WHEN transaction IS NULL THEN 0 ELSE price END, transaction, block + 1, '0x' || lpad(to_hex(block + 1), 64, '0'),
    at + interval '16 minutes'
FROM calls;
INSERT INTO spend AS s (day, seller, amount)
WITH by_seller AS (
    SELECT at::date AS day, seller, sum(price) AS amount FROM calls WHERE luck NOT BETWEEN 2 AND 4 OR i % 20 = 1 GROUP BY 1, 2)
SELECT day, seller, amount FROM by_seller UNION ALL SELECT day, '', sum(amount) FROM by_seller GROUP BY day
ON CONFLICT (day, seller) DO UPDATE SET amount = s.amount + EXCLUDED.amount;

-- step: probe results
-- Only those that the timed pages show or the timed audits read have a document, which is a real probe's with the figures changed.
CREATE TEMPORARY VIEW results AS
SELECT *, delivered::int AS correct, (delivered OR transaction IS NULL)::int AS honest,
    CASE WHEN delivered OR luck % 2 = 0 THEN 100 + luck END AS latency_ms
FROM calls;
CREATE TEMPORARY TABLE documents AS
SELECT n, i, convert_to((template || jsonb_build_object(
    'id', probe_id || '-paid', 'capability_id', capability_id, 'at', to_char(at, 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), 'delivered', delivered,
    'reasons', ARRAY[CASE WHEN delivered THEN 'passed' ELSE 'server_error' END], 'contributor', 'w_' || wallet,
    'correctness', correct, 'honesty', honest, 'schema_conformance', correct, 'liveness', 1, 'price_stability', 1,
    'latency_ms', latency_ms, 'observed', (template -> 'observed') || jsonb_build_object('probe_id', probe_id),
    'settlement', CASE WHEN transaction IS NOT NULL
        THEN (template -> 'settlement') || jsonb_build_object('transaction', transaction, 'amount', price::text) END
))::text, 'UTF8') AS document
FROM results, given WHERE i = 0 OR n < 1000 OR at >= ended - interval '7 days';
ANALYZE documents;

INSERT INTO entries (hash, id, probe_id, capability_id, tier, at, contributor, correctness, honesty, schema_conformance, liveness,
    price_stability, latency_ms, delivered, settlement_tx, pay_to, verifier_version, paid_on)
SELECT 'sha256:' || coalesce(encode(sha256(document), 'hex'), pg_temp.hex('entry', n)), probe_id || '-paid', probe_id, capability_id,
    'OUTCOME_VERIFIED', at, 'w_' || wallet, correct, honest, correct, 1, 1,
    latency_ms, delivered, transaction, CASE WHEN transaction IS NOT NULL THEN pay_to END,
    (SELECT template ->> 'verifier_version' FROM given), network
FROM results LEFT JOIN documents USING (n);

-- The first endpoint's newer results wait, so that the real issuer can make a scorecard of each.
INSERT INTO unpublished (hash, capability_id, cites, held_by)
SELECT 'sha256:' || encode(sha256(document), 'hex'), id, '{}', (SELECT min(address) FROM wallets WHERE retired_at IS NULL)
FROM documents JOIN endpoints USING (i), given WHERE i = 0 AND n > 52 * size;

-- step: grades
-- Every other endpoint gets what a check or a list reads of a scorecard, for paid calls and for unpaid ones.
INSERT INTO standings (capability_id, tier, card_hash, leads, band, composite, p95_ms, figures, review_at, card_class)
SELECT id, tier, 'sha256:' || pg_temp.hex(tier::text, i), tier = 'OUTCOME_VERIFIED', band, composite, 250, f, 'infinity', 'class' || i % 20
FROM endpoints JOIN (
    SELECT n - 1 AS n, f, f ->> 'band' AS band, (f ->> 'composite')::float8 AS composite
    FROM given, unnest(figures) WITH ORDINALITY f (f, n) OFFSET 0) f ON n = i % 500,
    unnest('{OUTCOME_VERIFIED,LIVENESS_VERIFIED}'::tier[]) tier
WHERE i > 0;
INSERT INTO advice (capability_id, defects, defects_elsewhere, warnings, pay_to, asset, amount, passed, paid_payees, accused_at, rails)
SELECT id, defects, defects, '[]', pay_to, asset, price, NOT thief, ARRAY[pay_to],
    CASE WHEN thief THEN spelling_key(origin, path, false) END,
    jsonb_build_array(jsonb_build_object('network', network, 'method', 'eip3009', 'asset', asset, 'decimals', 6, 'pay_to', pay_to,
        'atomic', price::text, 'calls', 25, 'passed', CASE WHEN thief THEN 0 ELSE 24 END, 'defects', defects))
FROM endpoints, given, LATERAL (
    SELECT CASE WHEN thief THEN '[{"defect": "kept_money", "says": "It kept the money for failed calls."}]' ELSE '[]' END::json AS defects) d
WHERE i > 0;
INSERT INTO payees (address, origins, listed, graded, with_defects, best_band, best_tier)
SELECT pay_to, 1, count(*), count(*), count(*) FILTER (WHERE thief), 'B', 'OUTCOME_VERIFIED' FROM endpoints WHERE i > 0 GROUP BY pay_to;
SELECT count(rank_capability(id)) FROM endpoints;

-- One probe in twenty changes a grade.
INSERT INTO changes (capability_id, change, code, says, was, became, tier, observed_at, host, authority, pay_to)
SELECT capability_id, 'band_changed', 'band_changed', 'Its grade went from B to C.', 'B', 'C', 'OUTCOME_VERIFIED', at, seller, seller, pay_to
FROM calls WHERE luck < 5;

-- step: open payments
INSERT INTO probes (id, capability_id, drawn_at, state, outcome)
SELECT 'prb_open' || i, id, ended + i * interval '6 seconds', 'answered', 'paid' FROM endpoints, given WHERE i BETWEEN 1 AND 150;
INSERT INTO receipts (payload_hash, probe_id, wallet, seller, network, pay_to, nonce, listed, quote, opened_at, valid_before, start_block)
SELECT 'sha256:' || pg_temp.hex('open', i), 'prb_open' || i, address, seller, network, pay_to, '0x' || pg_temp.hex('open', ~i),
    price, price, at, at + interval '1 minute', extract(epoch FROM at)
FROM endpoints JOIN (SELECT address, row_number() OVER () AS i FROM wallets WHERE last_used_at = 'epoch') unused USING (i), given,
    LATERAL (SELECT ended + i * interval '6 seconds' AS at) opened
WHERE i BETWEEN 1 AND 150;
INSERT INTO spend AS s (day, seller, amount)
SELECT (ended + i * interval '6 seconds')::date, scope, sum(price) FROM endpoints, given, unnest(ARRAY['', seller]) scope
WHERE i BETWEEN 1 AND 150 GROUP BY 1, 2
ON CONFLICT (day, seller) DO UPDATE SET amount = s.amount + EXCLUDED.amount;
