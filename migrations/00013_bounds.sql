-- Holds on sellers, their daily allowance of bytes, and endpoints that are known only from a lookup.

-- +goose Up

-- No probe of a seller starts before held_until. held_because is a whole sentence. Both stay after the hold has ended.
ALTER TABLE sellers
    ADD COLUMN held_until   timestamptz,
    ADD COLUMN held_because text,
    ADD CONSTRAINT sellers_hold_has_a_cause CHECK ((held_until IS NULL) = (held_because IS NULL));
