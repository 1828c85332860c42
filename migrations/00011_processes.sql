-- What each running daemon says of itself, for the console and for teppi doctor.

-- +goose Up

-- The times are the database's own, so a daemon with a wrong clock can still be heard.
CREATE TABLE processes (
    id       text PRIMARY KEY,
    roles    text[] NOT NULL,
    seen_at  timestamptz NOT NULL,
    problems json NOT NULL
);
