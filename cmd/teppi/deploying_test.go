package main

import (
	"cmp"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/tools"
	"github.com/teppi/teppi/scorecard"
)

type mount struct{ Type, Source, Target string }

type composeFile struct {
	Services map[string]struct {
		Image       string
		Command     []string
		Volumes     []mount
		Environment map[string]string
		Secrets     []struct{ Source, Target string }
		Healthcheck struct{ Test []string }
	}
	Secrets map[string]struct{ File string }
}

// With no container engine, each service runs as a process in a folder that
// holds only the secrets and folders that the file would mount.
func TestTheComposeServicesAsPlainProcesses(t *testing.T) {
	t.Parallel()
	compose := tools.Find(t, "docker-compose")
	world, database := liveSandbox(t), "DATABASE_URL="+pgtest.URL(t)
	host := newTerminal(t, database)
	page := openPage(t, "deploying.md")
	page.next("go install")
	page.next("systemctl")
	host.run(page.next("teppi init"))
	host.write("docker-compose.yml", string(must(os.ReadFile("../../docker-compose.yml"))))
	settings := "[rpc]\nbase_sepolia = ['" + world.Chain.URL() + "']\n[budget]\nper_day = '1'\n[wallets]\nsize = 5\n"
	host.write("teppi-settings/teppi.toml", settings)
	host.env = append(host.env, "TEPPI_CONFIG=teppi-settings/teppi.toml", "TEPPI_DATA_DIR=teppi-data",
		"TEPPI_PASSPHRASE_FILE=teppi.passphrase")
	file := decoded[composeFile](t, host.run(compose+" --profile assay config --format json"))
	for name, service := range file.Services {
		if name != "postgres" && service.Image != "" {
			t.Errorf("%s builds the tag %s, which another service may build too", name, service.Image)
		}
		if len(service.Healthcheck.Test) == 0 {
			t.Errorf("%s has no health check", name)
		}
	}
	worker := file.Services["worker"]
	if !slices.ContainsFunc(worker.Volumes, func(v mount) bool { return v.Type == "volume" && v.Target == worker.Environment["TMPDIR"] }) {
		t.Errorf("the read-only worker has no disk for large answers: its TMPDIR is %q", worker.Environment["TMPDIR"])
	}

	for _, w := range decoded[walletsStatus](t, host.run("teppi wallets status --json")).Wallets {
		if err := cmp.Or(world.Chain.Mint(big.NewInt(1e6), w.Address), world.Tick()); err != nil {
			t.Fatal(err)
		}
	}
	says(t, host.run("teppi wallets status"), "$1.00")
	honest, _ := sellers.Find("honest")
	id := decoded[catalogRow](t, host.run("teppi catalog add --json "+world.Market.Add(honest))).ID

	public, processes := freeAddress(), map[string]running{}
	for name, keys := range map[string]string{"api": "check_key.json\n", "worker": "card_key.json\nwallet_seed.json\n", "console": ""} {
		service, operator := file.Services[name], freeAddress()
		container := newTerminal(t, database, "TEPPI_API_LISTEN="+public, "TEPPI_API_OPERATOR_LISTEN="+operator,
			"TEPPI_API_OPERATOR_TOKEN="+service.Environment["TEPPI_API_OPERATOR_TOKEN"])
		for _, name := range []string{"TEPPI_CONFIG", "TEPPI_DATA_DIR", "TEPPI_PASSPHRASE_FILE"} {
			container.env = append(container.env, name+"="+service.Environment[name])
		}
		for _, folder := range service.Volumes {
			if folder.Type == "volume" {
				continue // it starts empty, as the process's own folder does
			}
			container.run("test -d " + folder.Source + "; ln -s " + folder.Source + " " + must(filepath.Rel("/teppi", folder.Target)))
		}
		for _, secret := range service.Secrets {
			container.write(must(filepath.Rel("/teppi", secret.Target)), string(must(os.ReadFile(file.Secrets[secret.Source].File))))
		}
		if held := container.run("mkdir -p teppi-data/keys; ls teppi-data/keys"); held != keys {
			t.Errorf("%s holds %q, want %q", name, held, keys)
		}
		processes[name] = container.start("teppi " + strings.Join(service.Command, " "))
		check := strings.Join(service.Healthcheck.Test[1:], " ")
		says(t, container.run(strings.NewReplacer("127.0.0.1:8402", public, "127.0.0.1:8403", operator).Replace(check)), "healthy")
	}
	processes["worker"].until("the API serves the worker's paid card", func() bool {
		return decoded[scorecard.Card](t, host.run("curl -s http://"+public+"/v1/trust/"+id)).SettlementTx != nil
	})
	host.run(`sed -i "s/per_day = '1'/per_day = '2'/" teppi-settings/teppi.toml`)
	for _, process := range processes {
		process.logs(`"changed":"budget.per_day"`)
	}
	processes["api"].stop()
	if got := teppi(t, "health", "http://"+public+"/readyz"); got.exit != 1 {
		t.Errorf("the health check of a stopped service: %+v", got)
	}
}
