package client_test

import (
	"compress/gzip"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/client"
	"github.com/teppi/teppi/scorecard"
)

func TestCallersShareOneRenewalOfTheSnapshot(t *testing.T) {
	var hours, downloads atomic.Int64
	now := func() time.Time { return start.Add(time.Duration(hours.Load()) * time.Hour) }
	teppi := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		body, _ := json.Marshal(scorecard.Snapshot{Schema: scorecard.SnapshotSchema, IssuedAt: now(), ExpiresAt: now().Add(time.Hour)})
		signature := base64.StdEncoding.EncodeToString(ed25519.Sign(private("check"), body))
		z := gzip.NewWriter(w)
		defer z.Close()
		fmt.Fprintf(z, "{\"signing_key_id\":\"check\",\"signature\":\"ed25519:%s\"}\n%s", signature, body)
	}))
	defer teppi.Close()
	keys := &scorecard.Keys{Keys: []scorecard.Key{listed("check", scorecard.ForChecks, "active")}}
	c, err := client.New(teppi.URL, client.Options{Keys: keys, Now: now})
	if err == nil {
		_, err = c.FetchSnapshot(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}

	hours.Store(1)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if a, err := c.Check(t.Context(), scorecard.Question{URL: "https://seller.example/"}); err != nil || !a.AnsweredAt.Equal(now()) {
				t.Errorf("the answer is of %s: %v", a.AnsweredAt, err)
			}
		})
	}
	callers.Wait()
	if downloads.Load() != 2 {
		t.Errorf("%d downloads, want 2", downloads.Load())
	}
}
