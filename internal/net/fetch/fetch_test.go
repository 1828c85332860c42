package fetch_test

import (
	"errors"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/net/fetch"
)

func TestReadStopsAtItsLimit(t *testing.T) {
	for sent, tooLarge := range map[string]bool{"abc": false, "abcd": true} {
		if got, err := fetch.Read(strings.NewReader(sent), 3); string(got) != "abc" || errors.Is(err, fetch.ErrTooLarge) != tooLarge {
			t.Errorf("%q was read as %q, %v", sent, got, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for _, tt := range []struct {
		value string
		wait  time.Duration
		asked bool
	}{
		{"120", 2 * time.Minute, true},
		{"Sun, 01 Mar 2026 00:01:00 GMT", time.Minute, true},
		{"Sat, 28 Feb 2026 00:00:00 GMT", 0, true},
		{strings.Repeat("9", 30), math.MaxInt32 * time.Second, true},
		{"-1", 0, false},
		{"", 0, false},
	} {
		if wait, asked := fetch.RetryAfter(http.Header{"Retry-After": {tt.value}}, now); wait != tt.wait || asked != tt.asked {
			t.Errorf("%q gives %s, %t", tt.value, wait, asked)
		}
	}
}
