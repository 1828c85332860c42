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
    -- If set, it pays nothing from then on, and its entries wait for retired_at.
    serves_until timestamptz,
    -- For good, and only once the chain has decided all of its receipts.
    retired_at   timestamptz,
    -- When it is next considered for a top-up or a sweep. Drawn at random.
    tend_at      timestamptz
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
CREATE INDEX ON receipts (opened_at);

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
    WHERE address = NEW.wallet AND retired_at IS NULL AND (serves_until IS NULL OR serves_until > NEW.opened_at);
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
    IF NEW.amount = r.quote THEN
        RETURN NULL;
    END IF;
    -- The total first, as in reserve(), so that the two cannot deadlock.
    FOREACH scope IN ARRAY ARRAY['', r.seller] LOOP
        UPDATE spend SET amount = amount - (r.quote - NEW.amount)
        WHERE day = (r.opened_at AT TIME ZONE 'UTC')::date AND seller = scope;
    END LOOP;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER reserve AFTER INSERT ON receipts FOR EACH ROW EXECUTE FUNCTION reserve();
CREATE TRIGGER settle AFTER INSERT ON settlements FOR EACH ROW EXECUTE FUNCTION settle();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON receipts EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON settlements EXECUTE FUNCTION refuse_change();

-- +goose StatementBegin
CREATE FUNCTION retire() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.retired_at IS NOT NULL AND NEW.retired_at IS NULL THEN
        RAISE EXCEPTION 'a retired wallet cannot return'
            USING ERRCODE = 'check_violation', CONSTRAINT = 'retired_for_good';
    END IF;
    IF NEW.retired_at IS NOT NULL AND EXISTS (
        SELECT FROM receipts r LEFT JOIN settlements s USING (probe_id) WHERE r.wallet = NEW.address AND s.probe_id IS NULL
    ) THEN
        RAISE EXCEPTION 'a wallet with an open receipt cannot retire'
            USING ERRCODE = 'check_violation', CONSTRAINT = 'retired_without_receipts';
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER retire BEFORE UPDATE OF retired_at ON wallets FOR EACH ROW EXECUTE FUNCTION retire();

-- What each capability last asked the wallets for, paid or not. It sets the
-- shares of the budget, the size of the pool and the size of a top-up.
CREATE TABLE demand (
    capability_id text NOT NULL REFERENCES capabilities,
    network       text NOT NULL,
    pay_to        text NOT NULL,
    quote         numeric(78, 0) NOT NULL,
    draws_per_day double precision NOT NULL CHECK (draws_per_day > 0),
    asked_at      timestamptz NOT NULL,
    PRIMARY KEY (capability_id, network)
);

-- Addresses only. One is derived from the seed, and the rest are imported.
CREATE TABLE funding_wallets (
    address  text PRIMARY KEY CHECK (address ~ '^0x[0-9a-f]{40}$'),
    imported boolean NOT NULL
);

CREATE TABLE funding_balances (
    wallet     text NOT NULL REFERENCES funding_wallets,
    network    text NOT NULL,
    amount     numeric(78, 0) NOT NULL CHECK (amount >= 0),
    gas_wei    numeric(78, 0) NOT NULL CHECK (gas_wei >= 0),
    checked_at timestamptz NOT NULL,
    PRIMARY KEY (wallet, network)
);

-- Our own movements of USDC. Each is one EIP-3009 authorization, which the token
-- honours at most once however many transactions carry it.
CREATE TABLE transfers (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A top-up fills a probe wallet, a sweep empties a retired one, and a
    -- withdrawal empties a funding wallet.
    kind         text NOT NULL CHECK (kind IN ('top_up', 'sweep', 'withdrawal')),
    network      text NOT NULL,
    payer        text NOT NULL CHECK (payer ~ '^0x[0-9a-f]{40}$'),
    payee        text NOT NULL CHECK (payee ~ '^0x[0-9a-f]{40}$'),
    -- The wallet that is filled or emptied.
    wallet       text NOT NULL GENERATED ALWAYS AS (CASE kind WHEN 'top_up' THEN payee ELSE payer END) STORED,
    -- Who sends the transaction and pays for its gas.
    funder       text NOT NULL REFERENCES funding_wallets,
    amount       numeric(78, 0) NOT NULL CHECK (amount > 0),
    nonce        text NOT NULL UNIQUE,
    signature    bytea NOT NULL,
    -- False for the operator's own sweep, which the funding cap does not hold up.
    capped       boolean NOT NULL,
    opened_at    timestamptz NOT NULL,
    valid_before timestamptz NOT NULL,
    start_block  bigint NOT NULL,
    -- The rest is the chain's final word.
    state        text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'settled', 'expired')),
    transaction  text,
    block_number bigint,
    CHECK ((state = 'settled') = (transaction IS NOT NULL) AND (state = 'open') = (block_number IS NULL))
);
CREATE UNIQUE INDEX one_open_transfer_a_wallet ON transfers (wallet, network) WHERE state = 'open';
CREATE INDEX ON transfers (wallet, network, id);
CREATE INDEX ON transfers (((opened_at AT TIME ZONE 'UTC')::date));
CREATE TRIGGER append_only
    BEFORE UPDATE OF kind, network, payer, payee, amount, nonce, signature, opened_at, valid_before OR DELETE OR TRUNCATE
    ON transfers EXECUTE FUNCTION refuse_change();
CREATE TRIGGER decided_once BEFORE UPDATE ON transfers FOR EACH ROW WHEN (OLD.state <> 'open') EXECUTE FUNCTION refuse_change();

-- The transactions that carry transfers, stored before they are sent. Of those
-- that share an account nonce, the chain takes one.
CREATE TABLE carriers (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash          text NOT NULL UNIQUE,
    transfer_id   bigint NOT NULL REFERENCES transfers,
    network       text NOT NULL,
    funder        text NOT NULL REFERENCES funding_wallets,
    account_nonce bigint NOT NULL,
    raw           bytea NOT NULL,
    signed_at     timestamptz NOT NULL,
    -- The most that it can cost or, once final, what it did cost.
    gas_wei       numeric(78, 0) NOT NULL CHECK (gas_wei >= 0),
    -- Of one coin, in atomic units of USDC.
    coin_price    numeric(78, 0) NOT NULL,
    final         boolean NOT NULL DEFAULT false
);
CREATE INDEX ON carriers (transfer_id);
CREATE INDEX ON carriers (network, funder, account_nonce);
CREATE INDEX ON carriers (network) WHERE NOT final;
CREATE INDEX ON carriers (((signed_at AT TIME ZONE 'UTC')::date));

-- What counts against the funding cap on a UTC day, spent or reserved, in atomic
-- units of USDC.
-- +goose StatementBegin
CREATE FUNCTION funding_spend(day date, OUT top_ups numeric, OUT gas numeric) LANGUAGE sql STABLE AS $$
    SELECT (SELECT coalesce(sum(amount), 0) FROM transfers
            WHERE (opened_at AT TIME ZONE 'UTC')::date = day AND kind = 'top_up' AND state <> 'expired'),
           (SELECT coalesce(sum(cost), 0) FROM (
                SELECT max(ceil(gas_wei * coin_price * 1e-18)) AS cost FROM carriers
                WHERE (signed_at AT TIME ZONE 'UTC')::date = day GROUP BY network, funder, account_nonce) slots)
$$;
-- +goose StatementEnd
