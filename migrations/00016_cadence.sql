-- The rates by which the probes to come were scheduled, so that a change of them is noticed.

-- +goose Up
CREATE TABLE cadence (
    only_row          boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    draws_per_day_new double precision NOT NULL,
    draws_per_day     double precision NOT NULL
);
