-- What the explorer's lists are looked up by.

-- +goose Up
CREATE INDEX listed_by_seller ON capabilities (seller);
CREATE INDEX offered_in_asset ON advice (lower(asset));
