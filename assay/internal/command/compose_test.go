package command

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/tools"
)

type service struct {
	Command     []string
	Environment map[string]string
	Ports       []struct{ Target int }
	Healthcheck struct{ Test []string }
}

func composeServices(t *testing.T) map[string]service {
	cmd := exec.CommandContext(t.Context(), tools.Find(t, "docker-compose"), "-f", sure(filepath.Abs("../../../docker-compose.yml")),
		"--project-directory", t.TempDir(), "--profile", "assay", "config", "--format", "json")
	cmd.Env, cmd.Stderr = []string{"POSTGRES_PASSWORD=x", "TEPPI_API_OPERATOR_TOKEN=x", "HOME=" + t.TempDir()}, t.Output()
	var file struct{ Services map[string]service }
	sure(0, json.Unmarshal(sure(cmd.Output()), &file))
	return file.Services
}

// There is no container engine here: each service's command runs in this
// process, after its manual's steps, on a free port of the loopback.
func TestTheComposeProfilesServicesComeUpHealthy(t *testing.T) {
	services := composeServices(t)
	hosts, _ := openRouter(t)
	chain := sure(sandchain.Start(evm.Options{Dir: t.TempDir(), Clock: clock.NewManual(time.Now().Add(time.Hour))}))
	t.Cleanup(func() { chain.Close() })
	sure(chain.Wallet("host"))
	sure(chain.Wallet("verifier"))
	env := map[string]string{
		"DATABASE_URL": pgtest.URL(t), "BIND_ADDRESS": "127.0.0.1", "PORT": "0", "HOST_AGENT_ID": "", "OPENROUTER_API_KEY": "key",
		"UPSTREAM_URL": hosts + "/twin/v1/chat/completions", "UPSTREAM_MODEL": "sandbox/scripted",
		"RELAYER_PRIVATE_KEY":  sandchain.HexKey(evm.NamedAccount("host").Key),
		"VERIFIER_PRIVATE_KEY": sandchain.HexKey(evm.NamedAccount("verifier").Key),
	}
	maps.Copy(env, chain.Env())
	for name, value := range env {
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	sure(0, os.WriteFile("plan.toml", []byte("[[models]]\nmodel = 'sandbox/scripted'\nreference = 'openrouter:lab'\nrepeats = 1\n"), 0o600))
	assay(t, 0, "keygen")
	says(t, assay(t, 0, "register"), "HOST_AGENT_ID=1")
	t.Setenv("HOST_AGENT_ID", "1")
	says(t, assay(t, 0, "register --verifier"), "registerVerifier")

	for _, name := range []string{"assay-host", "assay-grader"} {
		s := services[name]
		port := s.Ports[0].Target
		listen, line := fmt.Sprint("0.0.0.0:", port), strings.Join(s.Command, " ")
		if !slices.Contains(s.Command, listen) && s.Environment["BIND_ADDRESS"]+":"+s.Environment["PORT"] != listen ||
			s.Environment["DATABASE_URL"] == "" {
			t.Fatalf("%s lacks a database, or does not listen on %s: %+v", name, listen, s)
		}
		url, _ := serving(t, strings.Replace(line, listen, "127.0.0.1:0", 1), `(?:Serving .* at |serving grades" url=)(\S+)`)
		health := s.Healthcheck.Test[len(s.Healthcheck.Test)-1]
		path, ours := strings.CutPrefix(health, fmt.Sprint("http://127.0.0.1:", port))
		if !ours {
			t.Fatalf("%s is checked at %s", name, health)
		}
		response, err := http.Get(url + path)
		sure(0, err)
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("%s answers %d at %s", name, response.StatusCode, path)
		}
	}
}
