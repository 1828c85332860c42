package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func TestOnlyARotationPutsAKeyInForce(t *testing.T) {
	r := rig.New(t, rig.Options{KeyFiles: true})
	inForce := func() string { return must(must(r.Signer(t.Context(), signing.Checks)).Key(t.Context(), r.DB)).ID }
	first := inForce()
	putBack := backUp(t, r)
	t.Setenv("TEPPI_API_LISTEN", "127.0.0.1:0")
	t.Setenv("TEPPI_API_OPERATOR_LISTEN", "127.0.0.1:0")
	teppi(t, "init")
	if got := teppi(t, "serve"); got.exit == 0 || !strings.Contains(got.stderr, "teppi keys rotate --purpose check") {
		t.Errorf("serving with fresh keys: %+v", got)
	}
	if status, body := r.Get("/v1/check?url=http://127.0.0.1:1/x"); status != http.StatusOK || inForce() != first {
		t.Fatalf("after fresh keys were tried: %d %s", status, body)
	}

	rotated := must(signing.Rotate(t.Context(), r.DB, r.Secrets, signing.Checks, r.Clock))
	inspectOK(t, r.Daemon.Stop())
	putBack()
	if got := inForce(); got != rotated.ID {
		t.Errorf("after a restore lost the rotation, %s is in force, want %s", got, rotated.ID)
	}

	t.Setenv(secrets.CheckKey.Variable(), strings.Repeat("7", 64))
	if got := teppi(t, "keys", "rotate", "--purpose", "check"); got.exit != 0 || !strings.Contains(got.stdout, "TEPPI_CHECK_KEY") {
		t.Errorf("rotating to a key in the environment: %+v", got)
	}
	if got := teppi(t, "keys", "rotate", "--purpose", "check"); got.exit == 0 || !strings.Contains(got.stderr, "is not new") {
		t.Errorf("rotating to the same key again: %+v", got)
	}
}
