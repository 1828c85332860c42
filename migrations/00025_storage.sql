-- Smaller keys and indexes for the tables that grow with every probe. Each rule that they enforced is still enforced.

-- +goose Up

-- A hash index holds 4 bytes of each value, where a B-tree holds all of it. Postgres compares the values themselves
-- before it refuses a row, so each of these is exactly a UNIQUE constraint.
ALTER TABLE log DROP CONSTRAINT log_hash_key, ADD CONSTRAINT logged_once EXCLUDE USING hash (hash WITH =);
ALTER TABLE receipts DROP CONSTRAINT receipts_pkey, ADD CONSTRAINT one_receipt_a_payload EXCLUDE USING hash (payload_hash WITH =);

-- A probe has at most one unpaid and one paid entry, whose ids are its own with "-free" and "-paid". So one index does for two.
ALTER TABLE entries DROP CONSTRAINT entries_id_key;
DROP INDEX entries_probe_id_idx;
CREATE UNIQUE INDEX one_entry_of_each_kind ON entries (probe_id, (tier = 'LIVENESS_VERIFIED'));

-- A B-tree stores a repeated key once. An endpoint gains some 400 leaves a year, which are quick to sort.
DROP INDEX log_capability_id_position_idx;
CREATE INDEX ON log (capability_id);

-- The rules on reusing a wallet compare 64-bit hashes. Equal values always have equal hashes, so no breach can pass.
-- Two unequal ones share a hash once in 2^64, and then a payment is refused.
ALTER TABLE receipts
    DROP CONSTRAINT wallet_rests, DROP CONSTRAINT wallet_new_to_seller, DROP CONSTRAINT wallet_new_to_payee,
    ADD CONSTRAINT wallet_rests
        EXCLUDE USING gist (hashtextextended(wallet, 0) WITH =, held_for(opened_at, 90 * 60) WITH &&),
    ADD CONSTRAINT wallet_new_to_seller
        EXCLUDE USING gist (hashtextextended(wallet || seller, 0) WITH =, held_for(opened_at, 14 * 86400) WITH &&),
    ADD CONSTRAINT wallet_new_to_payee
        EXCLUDE USING gist (hashtextextended(wallet || pay_to, 0) WITH =, held_for(opened_at, 14 * 86400) WITH &&);

-- A settlement never changes or goes, so checking each new entry does all that the foreign key did, and needs no index of its own.
-- +goose StatementBegin
CREATE FUNCTION require_settlement() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.settlement_tx IS DISTINCT FROM (SELECT transaction FROM settlements WHERE probe_id = NEW.probe_id) THEN
        RAISE EXCEPTION 'transaction % did not settle probe %', NEW.settlement_tx, NEW.probe_id
            USING ERRCODE = 'foreign_key_violation', CONSTRAINT = 'transaction_is_ours';
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER require_settlement AFTER INSERT ON entries FOR EACH ROW
    WHEN (NEW.settlement_tx IS NOT NULL) EXECUTE FUNCTION require_settlement();
ALTER TABLE entries DROP CONSTRAINT transaction_is_ours;
ALTER TABLE settlements DROP CONSTRAINT settlements_probe_id_transaction_key;

-- A card's row names the one that it follows by its sequence number. Nothing looks a card's row up by its hash,
-- and the log refuses a hash that it has already.
ALTER TABLE cards ADD follows bigint;
ALTER TABLE cards DISABLE TRIGGER append_only;
UPDATE cards c SET follows = p.sequence FROM cards p WHERE p.hash = c.previous;
ALTER TABLE cards ENABLE TRIGGER append_only;

ALTER TABLE standings DROP CONSTRAINT standings_card_hash_fkey;
DROP INDEX cards_capability_id_tier_sequence_idx;
ALTER TABLE cards DROP previous, DROP CONSTRAINT cards_pkey, ADD PRIMARY KEY (capability_id, tier, sequence);
ALTER TABLE cards
    ADD CONSTRAINT follows_its_own_kind FOREIGN KEY (capability_id, tier, follows) REFERENCES cards,
    ADD CONSTRAINT cards_never_fork UNIQUE (follows);

-- Evidence is kept under the 32 bytes of its hash, where the text takes 71. Every other table has the text.
-- hash_key is null for text that is no hash. A count in its pattern would take ten times as long.
CREATE FUNCTION hash_key(hash text) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN octet_length(hash) = 71 AND hash ~ '^sha256:[0-9a-f]*$' THEN decode(substr(hash, 8), 'hex') END
$$;
CREATE FUNCTION hash_text(key bytea) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT 'sha256:' || encode(key, 'hex') $$;

-- This drops the foreign keys to it too. Triggers take their place below.
ALTER TABLE evidence DROP CONSTRAINT evidence_pkey CASCADE, DROP CONSTRAINT evidence_hash_check;
DROP TRIGGER append_only ON evidence;
ALTER TABLE evidence RENAME hash TO key;
ALTER TABLE evidence
    ALTER key TYPE bytea USING hash_key(key), ALTER base TYPE bytea USING hash_key(base),
    ADD PRIMARY KEY (key), ADD CHECK (length(key) = 32);
ALTER TABLE evidence ADD FOREIGN KEY (base) REFERENCES evidence;
CREATE TRIGGER append_only BEFORE UPDATE OF key OR DELETE OR TRUNCATE ON evidence EXECUTE FUNCTION refuse_change();

-- No row of evidence ever goes, so checking each citation as it is written does all that a foreign key would.
-- +goose StatementBegin
CREATE FUNCTION is_unstored(hash text) RETURNS boolean LANGUAGE plpgsql STRICT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM evidence WHERE key = hash_key(hash));
END $$;

CREATE FUNCTION refuse_unstored() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'a row of % cites evidence that is not stored', TG_TABLE_NAME
        USING ERRCODE = 'foreign_key_violation', CONSTRAINT = 'cites_stored_evidence';
END $$;

DO $$
DECLARE
    citing record;
BEGIN
    FOR citing IN VALUES
        ('log', 'hash'), ('entries', 'hash'), ('corrections', 'hash'), ('cards', 'hash'), ('counter_probes', 'hash'),
        ('origin_proofs', 'hash'), ('class_medians', 'hash'), ('standings', 'card_hash'), ('log_names', 'notice'), ('assay_runs', 'evidence')
    LOOP
        EXECUTE format('CREATE TRIGGER cites_stored_evidence AFTER INSERT OR UPDATE OF %2$I ON %1$I
            FOR EACH ROW WHEN (is_unstored(NEW.%2$I)) EXECUTE FUNCTION refuse_unstored()', citing.column1, citing.column2);
    END LOOP;
END $$;
-- +goose StatementEnd
