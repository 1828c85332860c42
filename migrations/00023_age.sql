-- What keeps every route quick when the record is years long. Both tables are derived, and only the triggers here write them.

-- +goose Up
CREATE TYPE failure AS (hash text, at timestamptz, why text);

-- How each endpoint's settled calls to one payee went. The list of payouts is made from it.
CREATE TABLE payee_records (
    pay_to        text NOT NULL,
    capability_id text NOT NULL,
    -- It delivered at least half of its last 30.
    delivers      boolean NOT NULL,
    -- If it did not: for each reason, the ten newest failures that were not refunded.
    failures      failure[] NOT NULL,
    PRIMARY KEY (pay_to, capability_id)
);
CREATE INDEX failing_records ON payee_records (pay_to) WHERE NOT delivers;
CREATE INDEX delivering_records ON payee_records (pay_to) WHERE delivers;

DROP INDEX entries_pay_to_at_idx, paid_and_failed;
CREATE INDEX paid_to ON entries (pay_to, capability_id, at) WHERE pay_to IS NOT NULL;

-- The issuer holds an endpoint's lock while it publishes, so no two transactions write one row.
-- +goose StatementBegin
CREATE FUNCTION weigh_payee(payee text, capability text) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO payee_records AS r (pay_to, capability_id, delivers, failures)
    SELECT payee, capability, delivers, CASE WHEN delivers THEN '{}' ELSE ARRAY(
        SELECT (hash, at, why)::failure FROM (
            SELECT hash, at, why, row_number() OVER (PARTITION BY why ORDER BY at DESC, hash) AS age
            -- Only a 2xx has its latency measured.
            FROM counted, LATERAL (SELECT CASE WHEN latency_ms IS NULL THEN 'kept' ELSE 'wrong' END AS why) reason
            WHERE pay_to = payee AND capability_id = capability AND NOT delivered AND honesty < 1) failed
        WHERE age <= 10 ORDER BY at DESC, hash) END
    FROM (
        SELECT coalesce(avg(delivered::int) >= 0.5, false) AS delivers FROM (
            SELECT delivered FROM counted WHERE pay_to = payee AND capability_id = capability AND delivered IS NOT NULL
            ORDER BY at DESC LIMIT 30) calls) weighed
    ON CONFLICT (pay_to, capability_id) DO UPDATE SET delivers = EXCLUDED.delivers, failures = EXCLUDED.failures
    WHERE (r.delivers, r.failures) <> (EXCLUDED.delivers, EXCLUDED.failures);
END $$;

-- An entry begins to count when it leaves unpublished, and stops when its correction leaves unpublished_corrections.
CREATE FUNCTION weigh_published() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM weigh_payee(pay_to, capability_id) FROM (
        SELECT DISTINCT e.pay_to, e.capability_id FROM taken t, LATERAL (
            SELECT pay_to, capability_id FROM entries WHERE hash = coalesce((SELECT entry FROM corrections WHERE hash = t.hash), t.hash)
            OFFSET 0) e
        WHERE e.pay_to IS NOT NULL) changed;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER weigh_published AFTER DELETE ON unpublished REFERENCING OLD TABLE AS taken EXECUTE FUNCTION weigh_published();
CREATE TRIGGER weigh_published AFTER DELETE ON unpublished_corrections REFERENCING OLD TABLE AS taken EXECUTE FUNCTION weigh_published();
SELECT count(weigh_payee(pay_to, capability_id)) FROM (SELECT DISTINCT pay_to, capability_id FROM published WHERE pay_to IS NOT NULL) paid;

-- A result may be published long after its probe, so the log is not in the order of time. For each stretch of 256 leaves,
-- this has the time of the earliest paid probe. A reader that wants only early probes skips the other stretches.
CREATE TABLE log_stretches (
    start    bigint NOT NULL,
    -- The position after its last leaf.
    stop     bigint PRIMARY KEY GENERATED ALWAYS AS (start + 256) STORED,
    earliest timestamptz NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION date_stretches() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO log_stretches AS s (start, earliest)
    SELECT position / 256 * 256, min((SELECT at FROM entries WHERE hash = l.hash)) FROM added l
    WHERE kind IN ('entry', 'extra_entry') AND tier <> 'LIVENESS_VERIFIED' GROUP BY 1
    ON CONFLICT (stop) DO UPDATE SET earliest = EXCLUDED.earliest WHERE EXCLUDED.earliest < s.earliest;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER date_stretches AFTER INSERT ON log REFERENCING NEW TABLE AS added EXECUTE FUNCTION date_stretches();
INSERT INTO log_stretches (start, earliest)
SELECT position / 256 * 256, min(at) FROM log JOIN entries e USING (hash) WHERE e.tier <> 'LIVENESS_VERIFIED' GROUP BY 1;

-- For the console's figures of the last week, and for its search. A hash index takes under a third of the room of a B-tree here.
CREATE INDEX ON settlements (resolved_at);
CREATE INDEX ON settlements USING hash (transaction);

-- A list that is sorted by it would otherwise parse every endpoint's figures.
ALTER TABLE standings ADD sample_count integer GENERATED ALWAYS AS ((figures ->> 'sample_count')::integer) STORED;
