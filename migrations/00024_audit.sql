-- What lets an audit read one period, or one group of wallets, and no more.

-- +goose Up

-- Probe results are stored in about the order of their times, so a range index is enough, and takes almost no space.
CREATE INDEX entries_by_time ON entries USING brin (at) WITH (autosummarize = on);
CREATE INDEX ON transfers (payer, opened_at);
CREATE INDEX ON transfers (payee, opened_at);
CREATE INDEX ON refunds (network, block_number);
