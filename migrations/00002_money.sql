-- Wallets and what they spend. A sum is reserved by appending a receipt, then
-- settled or released, once, by appending a settlement.

-- +goose Up
CREATE EXTENSION IF NOT EXISTS btree_gist;

-- +goose StatementBegin
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% only gains rows: % is refused', TG_TABLE_NAME, TG_OP
        USING ERRCODE = 'restrict_violation', CONSTRAINT = 'append_only';
END $$;
-- +goose StatementEnd

CREATE TABLE wallets (
    address      text PRIMARY KEY CHECK (address ~ '^0x[0-9a-f]{40}$'),
    -- The last step of its derivation path.
    derivation   integer UNIQUE,
    -- Its public name, which does not lead back to the address.
    contributor  text NOT NULL UNIQUE,
    last_used_at timestamptz NOT NULL DEFAULT 'epoch',
    retired_at   timestamptz
);
CREATE INDEX ON wallets (last_used_at, address) WHERE retired_at IS NULL;

-- A guide to which wallets are funded. The chain is asked again before signing.
CREATE TABLE balances (
    wallet     text NOT NULL REFERENCES wallets,
    network    text NOT NULL,
    amount     numeric(78, 0) NOT NULL CHECK (amount >= 0),
    checked_at timestamptz NOT NULL,
    PRIMARY KEY (wallet, network)
);

-- Whole seconds, so that neither a time zone nor its summer time has a say.
CREATE FUNCTION held_for(since timestamptz, seconds integer) RETURNS tsrange
LANGUAGE sql IMMUTABLE AS
$$ SELECT tsrange(since AT TIME ZONE 'UTC', (since AT TIME ZONE 'UTC') + make_interval(secs => seconds)) $$;

CREATE TABLE receipts (
    payload_hash text PRIMARY KEY,
    probe_id     text NOT NULL REFERENCES probes CONSTRAINT one_receipt_a_probe UNIQUE,
    wallet       text NOT NULL REFERENCES wallets,
    seller       text NOT NULL,
    network      text NOT NULL,
    pay_to       text NOT NULL CHECK (pay_to ~ '^0x[0-9a-f]{40}$'),
    nonce        text NOT NULL,
    listed       numeric(78, 0) NOT NULL,
    quote        numeric(78, 0) NOT NULL CHECK (quote > 0),
    opened_at    timestamptz NOT NULL,
    valid_before timestamptz NOT NULL,
    -- No settlement can lie in an earlier block.
    start_block  bigint NOT NULL,
    CONSTRAINT quote_within_listed CHECK (quote <= listed),
    CONSTRAINT wallet_rests EXCLUDE USING gist (wallet WITH =, held_for(opened_at, 90 * 60) WITH &&),
    CONSTRAINT wallet_new_to_seller EXCLUDE USING gist (wallet WITH =, seller WITH =, held_for(opened_at, 14 * 86400) WITH &&),
    CONSTRAINT wallet_new_to_payee EXCLUDE USING gist (wallet WITH =, pay_to WITH =, held_for(opened_at, 14 * 86400) WITH &&)
);
CREATE INDEX ON receipts (wallet, opened_at) INCLUDE (seller, pay_to);

-- The chain's final word on a receipt. With no transaction, it was not charged.
CREATE TABLE settlements (
    probe_id     text PRIMARY KEY REFERENCES receipts (probe_id),
    amount       numeric(78, 0) NOT NULL CHECK (amount >= 0),
    transaction  text,
    block_number bigint NOT NULL,
    block_hash   text NOT NULL,
    resolved_at  timestamptz NOT NULL,
    CHECK (transaction IS NOT NULL OR amount = 0),
    UNIQUE (probe_id, transaction)
);

-- Settled plus reserved, by the UTC day of the receipt. The empty seller is the
-- day's total. Only the triggers below write it.
CREATE TABLE spend (
    day    date NOT NULL,
    seller text NOT NULL,
    amount numeric(78, 0) NOT NULL CHECK (amount >= 0),
    PRIMARY KEY (day, seller)
);

-- +goose StatementBegin
CREATE FUNCTION reserve() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    today date := NEW.opened_at AT TIME ZONE 'UTC';
BEGIN
    UPDATE wallets SET last_used_at = greatest(last_used_at, NEW.opened_at)
    WHERE address = NEW.wallet AND retired_at IS NULL;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'a retired wallet cannot pay'
            USING ERRCODE = 'check_violation', CONSTRAINT = 'wallet_in_service';
    END IF;
    INSERT INTO spend VALUES (today, '', NEW.quote), (today, NEW.seller, NEW.quote)
    ON CONFLICT (day, seller) DO UPDATE SET amount = spend.amount + EXCLUDED.amount;
    RETURN NULL;
END $$;

CREATE FUNCTION settle() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    r receipts;
    scope text;
BEGIN
    SELECT * INTO r FROM receipts WHERE probe_id = NEW.probe_id;
    IF NEW.amount > r.quote THEN
        RAISE EXCEPTION 'settled % against a quote of %', NEW.amount, r.quote
            USING ERRCODE = 'check_violation', CONSTRAINT = 'settled_within_quote';
    END IF;
    -- The total first, as in reserve(), so that the two cannot deadlock.
    FOREACH scope IN ARRAY ARRAY['', r.seller] LOOP
        UPDATE spend SET amount = amount - (r.quote - NEW.amount)
        WHERE NEW.amount < r.quote AND day = (r.opened_at AT TIME ZONE 'UTC')::date AND seller = scope;
    END LOOP;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER reserve AFTER INSERT ON receipts FOR EACH ROW EXECUTE FUNCTION reserve();
CREATE TRIGGER settle AFTER INSERT ON settlements FOR EACH ROW EXECUTE FUNCTION settle();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON receipts EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON settlements EXECUTE FUNCTION refuse_change();
