-- The log's name and its witnesses, and what it takes to notice and repair the restore of an older backup.

-- +goose Up

-- The newest row names the log. A row is added only when a restore has lost leaves.
CREATE TABLE log_names (
    generation integer PRIMARY KEY CHECK (generation >= 0),
    name       text NOT NULL UNIQUE,
    -- Null until this release has signed a checkpoint.
    public_key bytea CHECK (length(public_key) = 32),
    -- The public document that says why the log before it ended.
    notice     text REFERENCES evidence,
    CONSTRAINT a_new_log_says_why CHECK ((generation = 0) = (notice IS NULL))
);
CREATE TRIGGER append_only BEFORE UPDATE OF generation, name, notice OR DELETE OR TRUNCATE ON log_names EXECUTE FUNCTION refuse_change();
CREATE TRIGGER keyed_once BEFORE UPDATE ON log_names FOR EACH ROW WHEN (OLD.public_key IS NOT NULL) EXECUTE FUNCTION refuse_change();
INSERT INTO log_names (generation, name) SELECT 0, split_part(note, E'\n', 1) FROM checkpoint;

CREATE VIEW log_name AS SELECT generation, name, public_key FROM log_names ORDER BY generation DESC LIMIT 1;

-- What each witness last said of each log.
CREATE TABLE witnesses (
    log_name    text NOT NULL REFERENCES log_names (name),
    key         text NOT NULL,
    -- The newest checkpoint that it cosigned, and its signature line.
    size        bigint NOT NULL DEFAULT 0,
    note        text,
    cosignature text,
    cosigned_at timestamptz,
    -- What has gone wrong since, if anything.
    trouble     text CHECK (trouble IN ('fork', 'unregistered', 'failing')),
    detail      text,
    PRIMARY KEY (log_name, key),
    CHECK ((note IS NULL) = (cosignature IS NULL))
);

-- A hash of the log's first leaves, made of the roots of their whole subtrees of 16 or more, and the few leaves after those.
-- Two logs with one edge have the same leaves.
-- It runs after each payment, and PL/pgSQL keeps the plan from call to call.
-- +goose StatementBegin
CREATE FUNCTION log_edge(size bigint) RETURNS bytea LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT coalesce(sha256(string_agg(part, '' ORDER BY place)), '') FROM (
        SELECT -level, (SELECT substring(nodes FROM level * 32 + 1 FOR 32) FROM log WHERE position = (size >> level << level) - 1)
        FROM generate_series(4, 62) level WHERE (size >> level) & 1 = 1
        UNION ALL
        SELECT back, (SELECT convert_to(hash, 'UTF8') FROM log WHERE position = size - back)
        FROM generate_series(1, (size % 16)::integer) back
    ) parts (place, part));
END $$;
-- +goose StatementEnd

-- The newest receipt or transfer. Signers take turns on the instance row, so a backup that has it has every earlier one.
CREATE TABLE last_payment (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- A receipt's payload hash or a transfer's nonce. It is empty before the first.
    id        text NOT NULL,
    signed_at timestamptz NOT NULL,
    -- This table's oid. Restoring a dump makes the table anew, so the two then differ.
    table_oid oid NOT NULL
);
INSERT INTO last_payment (id, signed_at, table_oid)
SELECT id, signed_at, 'last_payment'::regclass FROM (
    SELECT payload_hash, opened_at FROM receipts UNION ALL SELECT nonce, opened_at FROM transfers UNION ALL SELECT '', 'epoch'
) signed (id, signed_at) ORDER BY signed_at DESC LIMIT 1;

-- +goose StatementBegin
CREATE FUNCTION note_payment() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'receipts' THEN
        UPDATE last_payment SET id = NEW.payload_hash, signed_at = NEW.opened_at;
    ELSE
        UPDATE last_payment SET id = NEW.nonce, signed_at = NEW.opened_at;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER note_payment AFTER INSERT ON receipts FOR EACH ROW EXECUTE FUNCTION note_payment();
CREATE TRIGGER note_payment AFTER INSERT ON transfers FOR EACH ROW EXECUTE FUNCTION note_payment();

-- While one is unfinished, no process signs a payment, a transfer, a card or a checkpoint.
CREATE TABLE reconciliations (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Nothing that the database lost was signed after this.
    stopped_at      timestamptz NOT NULL,
    -- True if a process saw the loss in its file, and false if the operator ran the command unprompted.
    noticed         boolean NOT NULL,
    -- The largest known checkpoint that the log does not extend, if any.
    lost_checkpoint text,
    lost_size       bigint NOT NULL DEFAULT 0,
    finished_at     timestamptz
);
CREATE UNIQUE INDEX one_unfinished_reconciliation ON reconciliations ((true)) WHERE finished_at IS NULL;

-- Payments and transfers that the chain shows and a restore lost.
CREATE TABLE lost_transfers (
    network      text NOT NULL,
    payer        text NOT NULL CHECK (payer ~ '^0x[0-9a-f]{40}$'),
    nonce        text NOT NULL,
    kind         text NOT NULL CHECK (kind IN ('payment', 'top_up', 'sweep', 'withdrawal')),
    payee        text NOT NULL CHECK (payee ~ '^0x[0-9a-f]{40}$'),
    -- The sellers that are known to use the payee. A payment with none may have gone to any seller.
    sellers      text[] NOT NULL,
    amount       numeric(78, 0) NOT NULL CHECK (amount > 0),
    -- What its gas cost a funding wallet, in atomic units of USDC.
    gas          numeric(78, 0) NOT NULL CHECK (gas >= 0),
    transaction  text NOT NULL,
    block_number bigint NOT NULL,
    mined_at     timestamptz NOT NULL,
    day          date NOT NULL GENERATED ALWAYS AS ((mined_at AT TIME ZONE 'UTC')::date) STORED,
    PRIMARY KEY (payer, network, nonce)
);
CREATE INDEX ON lost_transfers (day);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON lost_transfers EXECUTE FUNCTION refuse_change();

-- +goose StatementBegin
CREATE FUNCTION count_lost_transfer() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.kind = 'payment' THEN
        UPDATE wallets SET last_used_at = greatest(last_used_at, NEW.mined_at) WHERE address = NEW.payer;
        INSERT INTO spend (day, seller, amount) SELECT NEW.day, scope, NEW.amount FROM unnest(ARRAY[''] || NEW.sellers) scope
        ON CONFLICT (day, seller) DO UPDATE SET amount = spend.amount + EXCLUDED.amount;
    END IF;
    UPDATE balances SET checked_at = 'epoch' WHERE network = NEW.network AND wallet IN (NEW.payer, NEW.payee);
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION funding_spend(day date, OUT top_ups numeric, OUT gas numeric) LANGUAGE sql STABLE AS $$
    SELECT (SELECT coalesce(sum(amount), 0) FROM transfers
            WHERE (opened_at AT TIME ZONE 'UTC')::date = $1 AND kind = 'top_up' AND state <> 'expired')
           + (SELECT coalesce(sum(amount), 0) FROM lost_transfers l WHERE l.day = $1 AND kind = 'top_up'),
           (SELECT coalesce(sum(cost), 0) FROM (
                SELECT max(ceil(gas_wei * coin_price * 1e-18)) AS cost FROM carriers
                WHERE (signed_at AT TIME ZONE 'UTC')::date = $1 GROUP BY network, funder, account_nonce) slots)
           + (SELECT coalesce(sum(l.gas), 0) FROM lost_transfers l WHERE l.day = $1)
$$;
-- +goose StatementEnd
CREATE TRIGGER count_lost_transfer AFTER INSERT ON lost_transfers FOR EACH ROW EXECUTE FUNCTION count_lost_transfer();
