-- Payments on Solana, through Permit2, and in tokens with more than six decimals.

-- +goose Up

-- A wallet is known everywhere by its EVM address. These are its addresses on other kinds of chain.
CREATE TABLE accounts (
    wallet  text NOT NULL,
    -- What the CAIP-2 ids of its networks begin with.
    family  text NOT NULL,
    address text NOT NULL UNIQUE,
    PRIMARY KEY (wallet, family)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON accounts EXECUTE FUNCTION refuse_change();

-- Each of these returns a stranger's address as it is.
-- +goose StatementBegin
CREATE FUNCTION address_on(wallet text, network text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF starts_with($2, 'eip155:') THEN
        RETURN $1;
    END IF;
    RETURN coalesce((SELECT a.address FROM accounts a WHERE a.wallet = $1 AND a.family = split_part($2, ':', 1)), $1);
END $$;
-- +goose StatementEnd
CREATE FUNCTION wallet_of(address text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT a.wallet FROM accounts a WHERE a.address = $1), $1)
$$;

-- Hex is in lower case, and base58 is as it was given.
CREATE FUNCTION is_address(text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT $1 ~ '^(0x[0-9a-f]{40}|[1-9A-HJ-NP-Za-km-z]{32,44})$'
$$;

-- Sums stay in millionths of a dollar, and may now have a fraction.
-- A method is empty for EIP-3009, and notes are what else the chain needs to find a payment.
ALTER TABLE receipts
    ALTER listed TYPE numeric, ALTER quote TYPE numeric,
    ADD method text NOT NULL DEFAULT '', ADD notes text NOT NULL DEFAULT '',
    DROP CONSTRAINT receipts_pay_to_check, ADD CONSTRAINT receipts_pay_to_check CHECK (is_address(pay_to));
ALTER TABLE settlements ALTER amount TYPE numeric;
ALTER TABLE spend ALTER amount TYPE numeric;
ALTER TABLE demand ALTER quote TYPE numeric;
ALTER TABLE funding_balances ALTER amount TYPE numeric;
ALTER TABLE refund_searches ALTER balance TYPE numeric;
ALTER TABLE refunds
    ALTER amount TYPE numeric, DROP CONSTRAINT refunds_transaction_check,
    ADD CONSTRAINT refunds_transaction_check CHECK (transaction ~ '^(0x[0-9a-f]{64}|[1-9A-HJ-NP-Za-km-z]{64,88})$');
ALTER TABLE lost_transfers
    ALTER amount TYPE numeric, ADD method text NOT NULL DEFAULT '',
    DROP CONSTRAINT lost_transfers_payee_check, ADD CONSTRAINT lost_transfers_payee_check CHECK (is_address(payee));

-- A deposit is the rent of a token account, which comes back when a sweep closes it.
ALTER TABLE balances ALTER amount TYPE numeric, ADD deposit boolean NOT NULL DEFAULT false;

DROP TRIGGER append_only ON transfers;
ALTER TABLE transfers
    ALTER amount TYPE numeric, ADD notes text NOT NULL DEFAULT '',
    DROP CONSTRAINT transfers_payee_check, ADD CONSTRAINT transfers_payee_check CHECK (is_address(payee)),
    -- A sweep of nothing only closes an account.
    DROP CONSTRAINT transfers_amount_check, ADD CONSTRAINT transfers_amount_check CHECK (amount > 0 OR amount = 0 AND kind = 'sweep');
CREATE TRIGGER append_only
    BEFORE UPDATE OF kind, network, payer, payee, amount, nonce, signature, notes, opened_at, valid_before OR DELETE OR TRUNCATE
    ON transfers EXECUTE FUNCTION refuse_change();
