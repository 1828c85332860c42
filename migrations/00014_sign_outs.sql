-- Sign-ins to the console that were ended before their time.

-- +goose Up
-- A row is needed only until its cookie would have expired.
CREATE TABLE sign_outs (
    id         text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
