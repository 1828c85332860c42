-- Where evidence lies, and what keeps a large record quick.

-- +goose Up
-- Bytes begin in the 'database' and may move to the 'bucket', unless they are
-- 'resident'. Withheld ones are 'erased' once the bucket surely has no copy.
CREATE TYPE place AS ENUM ('resident', 'database', 'bucket', 'erased');
ALTER TABLE evidence
    ADD place place NOT NULL DEFAULT 'database',
    DROP CONSTRAINT bytes_or_a_reason,
    ADD CONSTRAINT bytes_or_a_reason CHECK (
        CASE WHEN gone IS NULL OR needed_at IS NOT NULL THEN zstd IS NOT NULL OR place = 'bucket' ELSE zstd IS NULL END);
CREATE INDEX ON evidence (place) WHERE place IN ('database', 'bucket');
CREATE INDEX ON evidence (place) WHERE gone IS NOT NULL;

-- The draws before this moment have been folded, where they left no evidence.
CREATE TABLE folded (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    until    timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO folded DEFAULT VALUES;
CREATE INDEX ON entries (probe_id);
