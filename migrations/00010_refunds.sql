-- Money that sellers sent back. It gives no budget back.

-- +goose Up

-- A refund is a final transfer from a payment's payee to the wallet that paid,
-- mined after the payment. Several may repay one payment.
CREATE TABLE refunds (
    probe_id     text NOT NULL REFERENCES settlements,
    network      text NOT NULL,
    transaction  text NOT NULL CHECK (transaction ~ '^0x[0-9a-f]{64}$'),
    -- The place of the token's Transfer event among those of its block.
    log_index    bigint NOT NULL CHECK (log_index >= 0),
    amount       numeric(78, 0) NOT NULL CHECK (amount > 0),
    block_number bigint NOT NULL,
    CONSTRAINT one_refund_a_transfer PRIMARY KEY (network, transaction, log_index)
);
CREATE INDEX ON refunds (probe_id);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON refunds EXECUTE FUNCTION refuse_change();

-- How far each wallet has been searched for refunds. While it holds this balance
-- plus our own later transfers, nothing else has reached it.
CREATE TABLE refund_searches (
    wallet       text NOT NULL REFERENCES wallets,
    network      text NOT NULL,
    block_number bigint NOT NULL,
    balance      numeric(78, 0) NOT NULL,
    PRIMARY KEY (wallet, network)
);

-- When upkeep last gave each wallet its turn in that search.
CREATE TABLE refund_turns (
    wallet     text NOT NULL REFERENCES wallets,
    network    text NOT NULL,
    checked_at timestamptz NOT NULL,
    PRIMARY KEY (wallet, network)
);
