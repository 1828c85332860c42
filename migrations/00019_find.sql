-- What a search for sellers reads. Both tables are derived, and only the triggers here write them.

-- +goose Up
ALTER TABLE listings ADD description text, ADD tags jsonb;
ALTER TABLE capabilities ADD description text NOT NULL DEFAULT '', ADD tags jsonb NOT NULL DEFAULT '[]';

-- The order is in docs/method.md. It is negated so that the best comes first in an index.
CREATE FUNCTION find_rank(delivery_lower numeric, price numeric) RETURNS numeric LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(-round(delivery_lower / greatest(price, 0.001), 6), 0)
$$;

-- One row for each capability, with all that a search filters and sorts by, so that it joins nothing. Prices are in dollars.
CREATE TABLE findable (
    capability_id  text PRIMARY KEY REFERENCES capabilities ON DELETE CASCADE,

    -- These come from the catalog, and the fingerprint says from which version of its row.
    fingerprint    text NOT NULL,
    -- Public, and neither retired nor delisted.
    listed         boolean NOT NULL,
    words          tsvector NOT NULL,
    class          text NOT NULL,
    listed_price   numeric,

    -- These come from its advice and its leading card. The shelf is 0 for OUTCOME_VERIFIED, 1 for DELIVERY_VERIFIED, and 2 if untested.
    sound          boolean NOT NULL DEFAULT true,
    shelf          smallint NOT NULL DEFAULT 2,
    delivery_lower numeric,
    -- That of its cheapest offer, passing over the networks in broken_on if it has others.
    offered_price  numeric,
    -- The least price on each network, and the payees of its offers.
    prices         jsonb NOT NULL DEFAULT '{}',
    payees         text[] NOT NULL DEFAULT '{}',
    -- The networks on which it has a defect. The empty name stands for a buyer who names none.
    broken_on      text[] NOT NULL DEFAULT '{}',

    networks       jsonb NOT NULL GENERATED ALWAYS AS (jsonb_path_query_array(prices, '$.keyvalue().key')) STORED,
    price          numeric GENERATED ALWAYS AS (coalesce(offered_price, listed_price)) STORED,
    rank           numeric NOT NULL GENERATED ALWAYS AS (find_rank(delivery_lower, coalesce(offered_price, listed_price))) STORED,
    fit            boolean NOT NULL GENERATED ALWAYS AS (
        listed AND sound AND (shelf = 2 OR coalesce(offered_price, listed_price) IS NOT NULL)) STORED
);

-- How many listed capabilities have each word. The empty word counts them all. A word's count is the sum of its rows: a writer
-- merges the rows that it can lock at once, and adds its own, so that no writer waits for a long import.
CREATE TABLE vocabulary (
    word      text COLLATE "C" NOT NULL,
    endpoints integer NOT NULL
);

-- Postgres would take "twitter/x" for a file's name, and "crypto-prices" for a third word. Accents are taken off, which also
-- lets such letters match in either case on a server whose locale is C.
CREATE FUNCTION search_words(plain text) RETURNS tsvector LANGUAGE sql IMMUTABLE AS $$
    SELECT to_tsvector('english', regexp_replace(
        translate(plain, 'áàâãäåçéèêëíìîïñóòôõöøúùûüýÁÀÂÃÄÅÇÉÈÊËÍÌÎÏÑÓÒÔÕÖØÚÙÛÜÝ', 'aaaaaaceeeeiiiinoooooouuuuyaaaaaaceeeeiiiinoooooouuuuy'),
        '[!-/:-@[-`{-~\u2000-\u206f]+', ' ', 'g'))
$$;

-- +goose StatementBegin
CREATE FUNCTION index_capabilities(ids text[]) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    WITH fresh AS (
        SELECT id, md5((name, description, tags, class, price, status, private)::text) AS fingerprint,
            status IN ('active', 'paused') AND NOT private AS listed, class, price / 1e6 AS price,
            setweight(search_words(concat_ws(' ', tags, nullif(class, 'other'),
                regexp_replace(left(path, 200), '([a-z]{2})([A-Z][a-z])', '\1 \2', 'g'))), 'A')
            || setweight(search_words(name), 'B') || setweight(search_words(left(description, 500)), 'C') AS words
        FROM capabilities WHERE id = ANY (ids)
    ), written AS (
        INSERT INTO findable (capability_id, fingerprint, listed, words, class, listed_price)
        SELECT id, fingerprint, listed, words, class, price FROM fresh
        ON CONFLICT (capability_id) DO UPDATE SET (fingerprint, listed, words, class, listed_price) =
            (EXCLUDED.fingerprint, EXCLUDED.listed, EXCLUDED.words, EXCLUDED.class, EXCLUDED.listed_price)
    ), steps AS (
        SELECT word COLLATE "C", sum(step) AS endpoints
        FROM (SELECT words, 1 AS step FROM fresh WHERE listed
              UNION ALL SELECT words, -1 FROM findable WHERE capability_id = ANY (ids) AND listed) versions,
            unnest(tsvector_to_array(words) || ''::text) word
        GROUP BY 1 HAVING sum(step) <> 0
    ), merged AS (
        DELETE FROM vocabulary
        WHERE ctid = ANY (ARRAY(SELECT ctid FROM vocabulary WHERE word = ANY (ARRAY(SELECT word FROM steps)) FOR UPDATE SKIP LOCKED))
        RETURNING word, endpoints)
    INSERT INTO vocabulary (word, endpoints)
    SELECT word, sum(endpoints) FROM (SELECT word, endpoints FROM steps UNION ALL SELECT word, endpoints FROM merged) counts
    GROUP BY word HAVING sum(endpoints) <> 0;
END $$;

CREATE FUNCTION index_changed() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    ids text[] := ARRAY(
        SELECT id FROM changed c WHERE md5((name, description, tags, class, price, status, private)::text)
            IS DISTINCT FROM (SELECT fingerprint FROM findable WHERE capability_id = c.id));
BEGIN
    IF cardinality(ids) > 0 THEN
        PERFORM index_capabilities(ids);
    END IF;
    RETURN NULL;
END $$;

-- The part of findable that follows from an endpoint's advice and its leading card. docs/method.md has the rules.
-- It reads the view offers, so the migration that makes that view also makes the triggers that call rerank.
-- Each statement reads one table by its key, so that a plan made while the tables were empty stays quick.
CREATE FUNCTION rank_capability(capability text) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    card standings;
    a advice;
    n findable;
BEGIN
    SELECT * INTO card FROM (SELECT * FROM standings WHERE capability_id = capability OFFSET 0) cards WHERE leads;
    SELECT * INTO a FROM advice WHERE capability_id = capability;
    n.shelf := CASE card.tier WHEN 'OUTCOME_VERIFIED' THEN 0 WHEN 'DELIVERY_VERIFIED' THEN 1 ELSE 2 END;
    SELECT min((value ->> 'lower')::numeric) INTO n.delivery_lower FROM json_each(card.figures -> 'components')
    WHERE n.shelf < 2 AND key IN ('correctness', 'honesty', 'schema_conformance');
    n.sound := (a.warnings::text ~ '"(outcome_unseen|always_empty|paid_calls_failed)"' OR card.stale) IS NOT TRUE
        AND (n.shelf = 2 OR coalesce(n.delivery_lower, 0) > 0);

    SELECT coalesce(min(price) FILTER (WHERE NOT broken), min(price)), coalesce(jsonb_object_agg(network, price), '{}'),
        coalesce(array_agg(network ORDER BY network) FILTER (WHERE broken), '{}')
    INTO n.offered_price, n.prices, n.broken_on
    FROM (SELECT network, min(price) AS price, bool_or(defects <> '[]') AS broken
          FROM offers WHERE capability_id = capability GROUP BY network) by_network;
    IF json_array_length(a.defects) > 0 THEN
        n.broken_on := n.broken_on || ''::text;
    END IF;
    n.payees := ARRAY(SELECT DISTINCT pay_to FROM offers WHERE capability_id = capability ORDER BY 1);

    UPDATE findable f SET (sound, shelf, delivery_lower, offered_price, prices, payees, broken_on) =
        (n.sound, n.shelf, n.delivery_lower, n.offered_price, n.prices, n.payees, n.broken_on)
    WHERE capability_id = capability AND (f.sound, f.shelf, f.delivery_lower, f.prices, f.payees, f.broken_on)
        IS DISTINCT FROM (n.sound, n.shelf, n.delivery_lower, n.prices, n.payees, n.broken_on);
END $$;

CREATE FUNCTION rerank() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM rank_capability(coalesce(NEW.capability_id, OLD.capability_id));
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER index_added AFTER INSERT ON capabilities REFERENCING NEW TABLE AS changed EXECUTE FUNCTION index_changed();
CREATE TRIGGER index_changed AFTER UPDATE ON capabilities REFERENCING NEW TABLE AS changed EXECUTE FUNCTION index_changed();

SELECT index_capabilities(ARRAY(SELECT id FROM capabilities));

-- Every search reads all of a GIN index's pending list, so those are kept short.
CREATE INDEX tested_words ON findable USING gin (words) WITH (gin_pending_list_limit = 256) WHERE fit AND shelf < 2;
CREATE INDEX untested_words ON findable USING gin (words) WITH (gin_pending_list_limit = 256) WHERE fit AND shelf = 2;
CREATE INDEX offered_on_network ON findable USING gin (prices) WITH (gin_pending_list_limit = 64) WHERE prices <> '{}';
CREATE INDEX best_first ON findable (shelf, rank, capability_id) WHERE fit;
CREATE INDEX fit_in_class ON findable (class, shelf) WHERE fit;
CREATE INDEX findable_by_price ON findable (price);
CREATE INDEX ON vocabulary (word);
CREATE INDEX spelt_alike ON vocabulary USING gin (word gin_trgm_ops) WITH (gin_pending_list_limit = 256) WHERE word ~ '^[^0-9]{3,30}$';
ANALYZE findable, vocabulary;

-- What the explorer looks up.
DROP INDEX offered_in_asset;
CREATE INDEX paid_at ON findable USING gin (payees) WITH (gin_pending_list_limit = 256);
CREATE INDEX sets_of_networks ON findable (networks) WHERE listed;
CREATE INDEX refunded_in ON refunds (transaction);

-- Whether an endpoint has a defect, or has lately failed a paid call.
CREATE FUNCTION has_failed(defects json, warnings json) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT json_array_length(defects) > 0 OR warnings::text ~ '"(charged_for_failure|paid_calls_failed)"'
$$;
CREATE INDEX failing ON advice (capability_id) WHERE has_failed(defects, warnings);
