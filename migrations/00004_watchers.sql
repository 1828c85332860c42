-- What serves buyers: watchers, a summary of each payee, and the indexes behind
-- the public lists.

-- +goose Up
CREATE TABLE watchers (
    id            text PRIMARY KEY,
    -- It may hold a secret, so it is never shown or logged.
    url           text NOT NULL,
    origin        text NOT NULL,
    token_hash    text NOT NULL,
    -- It watches every capability, and has no rows in watches.
    everything    boolean NOT NULL,
    created_at    timestamptz NOT NULL,
    -- The first failed delivery since the last good one.
    failing_since timestamptz
);
CREATE INDEX ON watchers (origin);
CREATE INDEX ON watchers (id) WHERE everything;

CREATE TABLE watches (
    capability_id text NOT NULL REFERENCES capabilities,
    watcher_id    text NOT NULL REFERENCES watchers ON DELETE CASCADE,
    PRIMARY KEY (capability_id, watcher_id)
);
CREATE INDEX ON watches (watcher_id);

-- Derived: each capability's part in its payee's summary.
CREATE TABLE payee_listings (
    capability_id text PRIMARY KEY,
    pay_to        text NOT NULL,
    origin        text NOT NULL,
    -- Of the leading card; null unless it is rated.
    band          text,
    tier          tier,
    defective     boolean NOT NULL
);
CREATE INDEX ON payee_listings (pay_to, origin);
CREATE INDEX ON payee_listings (pay_to, (tier = 'LIVENESS_VERIFIED'), band, tier DESC) WHERE band IS NOT NULL;

-- Derived, one listing at a time: neither a check nor a new card costs more
-- for a payee with thousands of listings.
CREATE TABLE payees (
    address      text PRIMARY KEY,
    origins      integer NOT NULL DEFAULT 0,
    listed       integer NOT NULL DEFAULT 0,
    graded       integer NOT NULL DEFAULT 0,
    with_defects integer NOT NULL DEFAULT 0,
    best_band    text,
    best_tier    tier
);

-- +goose StatementBegin
-- step is 1 for a listing just added to payee_listings, and -1 for one just removed.
CREATE FUNCTION count_listing(l payee_listings, step integer) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    -- This locks the row, so that the counts below see every commit before ours.
    INSERT INTO payees (address) VALUES (l.pay_to) ON CONFLICT (address) DO UPDATE SET address = l.pay_to WHERE false;
    UPDATE payees SET
        listed = listed + step,
        graded = graded + step * (l.band IS NOT NULL)::int,
        with_defects = with_defects + step * l.defective::int,
        origins = origins + step * (NOT EXISTS (
            SELECT FROM payee_listings WHERE pay_to = l.pay_to AND origin = l.origin AND capability_id <> l.capability_id))::int,
        (best_band, best_tier) = (
            SELECT band, tier FROM payee_listings WHERE pay_to = l.pay_to AND band IS NOT NULL
            ORDER BY tier = 'LIVENESS_VERIFIED', band, tier DESC LIMIT 1)
    WHERE address = l.pay_to;
    DELETE FROM payees WHERE address = l.pay_to AND listed = 0;
END $$;

CREATE FUNCTION relist() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    capability text := coalesce(NEW.capability_id, OLD.capability_id);
    was payee_listings;
    becomes payee_listings;
BEGIN
    SELECT * INTO was FROM payee_listings WHERE capability_id = capability;
    SELECT c.id, a.pay_to, c.origin, s.band, s.tier, json_array_length(a.defects) > 0 INTO becomes
    FROM capabilities c JOIN advice a ON a.capability_id = c.id
    LEFT JOIN standings s ON s.capability_id = c.id AND s.leads AND s.band <> 'UNRATED'
    WHERE c.id = capability AND a.pay_to IS NOT NULL;
    IF was IS NOT DISTINCT FROM becomes THEN
        RETURN NULL;
    END IF;
    IF was.pay_to IS NOT NULL THEN
        DELETE FROM payee_listings WHERE capability_id = capability;
        PERFORM count_listing(was, -1);
    END IF;
    IF becomes.pay_to IS NOT NULL THEN
        INSERT INTO payee_listings SELECT becomes.*;
        PERFORM count_listing(becomes, 1);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- They run at commit, when the issuer holds the log's lock. Locking a payee any
-- earlier could deadlock with another capability's card.
CREATE CONSTRAINT TRIGGER relist AFTER INSERT OR DELETE ON advice
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION relist();
CREATE CONSTRAINT TRIGGER relist_changed AFTER UPDATE ON advice INITIALLY DEFERRED FOR EACH ROW
    WHEN (NEW.pay_to IS DISTINCT FROM OLD.pay_to OR NEW.defects::text <> OLD.defects::text) EXECUTE FUNCTION relist();
CREATE CONSTRAINT TRIGGER relist AFTER INSERT OR DELETE ON standings
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION relist();
CREATE CONSTRAINT TRIGGER relist_changed AFTER UPDATE ON standings INITIALLY DEFERRED FOR EACH ROW
    WHEN (NEW.leads <> OLD.leads OR NEW.band <> OLD.band) EXECUTE FUNCTION relist();

CREATE INDEX ranked_in_band ON standings (tier, band, (-coalesce(composite, -1)), capability_id);
CREATE INDEX leading_in_band ON standings (band, capability_id) WHERE leads;
CREATE INDEX listed_in_class ON capabilities (class, id);
CREATE INDEX paid_and_failed ON entries (at) WHERE pay_to IS NOT NULL AND NOT delivered;
CREATE INDEX asked_of_seller ON capabilities (seller) WHERE asked AND status = 'active';
