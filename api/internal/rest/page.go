package rest

import (
	"encoding/base64"
	"encoding/json"
)

// Page is part of a list.
type Page[T any] struct {
	Items []T     `json:"items" nullable:"false"`
	Next  *string `json:"next" doc:"The cursor of the next page; null on the last."`
}

// Cut takes up to limit+1 rows, and returns the page's own and the cursor that
// follows the last of them, if there are more. A cursor is a sort key and never
// an offset, so a deep page costs what the first does.
func Cut[R, K any](rows []R, limit int, key func(R) K) (page []R, next *string) {
	if len(rows) <= limit {
		return rows, nil
	}
	return rows[:limit], new(Cursor(key(rows[limit-1])))
}

// Cursor writes a sort key for a URL.
func Cursor[K any](key K) string {
	data, _ := json.Marshal(key) // a key is numbers and text
	return base64.RawURLEncoding.EncodeToString(data)
}

// After returns the key in a cursor, or nil for an empty one.
func After[K any](cursor string) (key *K, err error) {
	if cursor == "" {
		return nil, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(data, &key) != nil || key == nil {
		return nil, BadRequest("cursor: pass the `next` of the page before, with the same filters")
	}
	return key, nil
}
