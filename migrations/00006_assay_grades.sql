-- A verifier's runs, the grades that it owes the chain, and what it owes the
-- hosts that it found below their reference.

-- +goose Up
-- The verifier's River lives here, so that it elects a leader of its own.
CREATE SCHEMA assay_grader;

CREATE TABLE assay_runs (
    evidence text PRIMARY KEY REFERENCES evidence,
    -- The grades file.
    grades   json NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON assay_runs EXECUTE FUNCTION refuse_change();

CREATE TABLE assay_notices (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Whoever has it speaks for the host.
    token    text NOT NULL UNIQUE,
    model    text NOT NULL,
    host     text NOT NULL,
    evidence text NOT NULL REFERENCES assay_runs,
    reply_by timestamptz NOT NULL,
    -- Set by the first run after reply_by that finds the host sound.
    closed   boolean NOT NULL DEFAULT false
);
CREATE UNIQUE INDEX ON assay_notices (model, host) WHERE NOT closed;

CREATE TABLE assay_replies (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    notice_id bigint NOT NULL REFERENCES assay_notices,
    at        timestamptz NOT NULL,
    body      text NOT NULL
);
CREATE UNIQUE INDEX ON assay_replies (notice_id, md5(body));
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON assay_replies EXECUTE FUNCTION refuse_change();

CREATE TABLE assay_grades (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The chain, the registry and the verifier's address.
    poster    text NOT NULL,
    evidence  text NOT NULL REFERENCES assay_runs,
    model     text NOT NULL,
    host      text NOT NULL,
    at        timestamptz NOT NULL,
    result    json NOT NULL,
    -- Set if the host was below its reference.
    notice_id bigint REFERENCES assay_notices,
    state     text NOT NULL CHECK (state IN ('due', 'held', 'posted', 'superseded', 'expired')),
    -- Each transaction signed for this grade, stored before it is sent.
    signed    bytea[] NOT NULL DEFAULT '{}',
    tx        text,
    UNIQUE (poster, evidence, host),
    CONSTRAINT held_for_a_notice CHECK (state <> 'held' OR notice_id IS NOT NULL AND signed = '{}')
);
CREATE INDEX ON assay_grades (poster, model, host, at DESC);
CREATE TRIGGER decided_once BEFORE UPDATE ON assay_grades FOR EACH ROW
    WHEN (OLD.state NOT IN ('due', 'held')) EXECUTE FUNCTION refuse_change();

-- A reason to grade a model, counted before any money is spent on it.
CREATE TABLE assay_occasions (
    poster   text NOT NULL,
    model    text NOT NULL,
    occasion text NOT NULL,
    attempts integer NOT NULL,
    retry_at timestamptz NOT NULL,
    done     boolean NOT NULL DEFAULT false,
    PRIMARY KEY (poster, model, occasion)
);

CREATE TABLE assay_alerts (
    -- One alert is raised for each key.
    key       text PRIMARY KEY,
    at        timestamptz NOT NULL,
    body      json NOT NULL,
    -- A host's own URL, or empty for the operator's.
    contact   text NOT NULL,
    delivered boolean NOT NULL DEFAULT false
);
