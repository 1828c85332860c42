-- Jobs that are polled from the queue, calls whose result was not seen, and small price rises.

-- +goose Up
-- A probe is 'following' while a job is polled or a download is fetched. Its next request
-- is due at follow_at, and follower holds what is needed to make it.
ALTER TABLE probes
    DROP CONSTRAINT probes_state_check,
    ADD CONSTRAINT probes_state_check CHECK (state IN ('drawn', 'paying', 'following', 'answered', 'done')),
    ADD follow_at timestamptz,
    ADD follower json;

ALTER TABLE receipts
    DROP CONSTRAINT quote_within_listed,
    ADD CONSTRAINT quote_within_listed CHECK (quote * 10 <= listed * 11);

ALTER TABLE entries
    ADD unseen boolean NOT NULL DEFAULT false,
    ADD CONSTRAINT unseen_is_charged_and_unjudged CHECK (
        NOT unseen OR settlement_tx IS NOT NULL AND delivered IS NULL AND honesty IS NULL);

-- A view's columns are fixed when it is made, so these are made again to gain the new one.
CREATE OR REPLACE VIEW published AS
SELECT * FROM entries e WHERE NOT EXISTS (SELECT FROM unpublished u WHERE u.hash = e.hash);
CREATE OR REPLACE VIEW counted AS
SELECT * FROM published e WHERE NOT EXISTS (SELECT FROM set_aside c WHERE c.entry = e.hash);

-- A verifier looks for the withholding behind each 410.
CREATE INDEX withholdings ON log (position) WHERE kind = 'withholding';
