-- An Assay host's receipts, and the batches that anchor them. Several hosts may
-- share the tables: `host` is erc8004:<chainId>:<agentId>.

-- +goose Up

-- For a job queue with a leader of its own, which the host migrates as it starts.
CREATE SCHEMA assay_host;

CREATE DOMAIN assay_hash AS bytea CHECK (length(VALUE) = 32);

CREATE TABLE assay_batches (
    host      text NOT NULL,
    root      assay_hash NOT NULL,
    count     integer NOT NULL CHECK (count > 0),
    -- The last transaction signed for this batch, kept before it is sent.
    attempt   bytea,
    contract  bytea CHECK (length(contract) = 20),
    anchor_tx assay_hash,
    -- No reorganisation of the chain can now undo the anchor.
    final     boolean NOT NULL DEFAULT false,
    PRIMARY KEY (host, root),
    CONSTRAINT anchor_names_its_contract CHECK ((anchor_tx IS NULL) = (contract IS NULL)),
    CONSTRAINT final_needs_an_anchor CHECK (NOT final OR anchor_tx IS NOT NULL)
);
CREATE INDEX assay_batches_open ON assay_batches (host) WHERE NOT final;
CREATE TRIGGER append_only BEFORE UPDATE OF host, root, count OR DELETE OR TRUNCATE ON assay_batches EXECUTE FUNCTION refuse_change();

CREATE TABLE assay_receipts (
    hash      assay_hash PRIMARY KEY,
    position  bigint GENERATED ALWAYS AS IDENTITY,
    host      text NOT NULL,
    -- Its payload is the body. No salt, prompt or output is kept.
    jws       text NOT NULL,
    issued_at timestamptz NOT NULL,
    root      assay_hash,
    -- The siblings from the leaf upward, end to end.
    proof     bytea CHECK (length(proof) % 32 = 0),
    FOREIGN KEY (host, root) REFERENCES assay_batches,
    CONSTRAINT batch_comes_with_a_proof CHECK ((root IS NULL) = (proof IS NULL))
);
CREATE INDEX assay_receipts_waiting ON assay_receipts (host, position) WHERE root IS NULL;
CREATE TRIGGER append_only BEFORE UPDATE OF hash, host, jws, issued_at OR DELETE OR TRUNCATE ON assay_receipts EXECUTE FUNCTION refuse_change();
-- A receipt joins one batch for ever, and the contract takes each root once.
CREATE TRIGGER one_batch BEFORE UPDATE ON assay_receipts FOR EACH ROW WHEN (OLD.root IS NOT NULL) EXECUTE FUNCTION refuse_change();

-- The last hour's requests, for the limits.
CREATE TABLE assay_requests (
    host   text NOT NULL,
    kind   text NOT NULL,
    client text NOT NULL,
    at     timestamptz NOT NULL
);
CREATE INDEX assay_requests_by_time ON assay_requests (host, kind, at);
CREATE INDEX assay_requests_by_client ON assay_requests (host, kind, client, at);
