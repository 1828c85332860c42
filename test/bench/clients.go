package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/teppi/teppi/client"
	"github.com/teppi/teppi/internal/testkit/tools"
	"github.com/teppi/teppi/scorecard"
)

var (
	//go:embed clients.mjs
	typeScriptChecks string
	//go:embed clients.py
	pythonChecks string
)

// clients has each client make one check at a time: first over loopback, of answers that the API has cached, and then from a snapshot.
func (b *bench) clients() {
	w := b.newWorld(newMarket(0, 0), sized(b, 50_000, 10_000), 5)
	defer w.close()
	w.seedStandings()
	origin := w.start("clients", spec{Roles: apiRole}).Origin
	var urls []string
	for i := 0; i < len(w.ids); i += len(w.ids) / 500 {
		urls = append(urls, w.market.url(i))
	}
	d := sized(b, 5, time.Duration(2)) * time.Second

	teppi := must(client.New(origin, client.Options{}))
	rate := func() float64 {
		pass := func() {
			for _, url := range urls {
				if must(teppi.Check(b, scorecard.Question{URL: url, Method: "GET", Network: rail.Network})).Observed.PayTo == nil {
					check(fmt.Errorf("%s has no observed offer", url))
				}
			}
		}
		pass()
		began, checks := time.Now(), 0
		for ; time.Since(began) < d; checks += len(urls) {
			pass()
		}
		return float64(checks) / time.Since(began).Seconds()
	}
	asking := rate()
	began := time.Now()
	file := must(teppi.FetchSnapshot(b))
	loading := time.Since(began)
	r := versus(rate(), asking, "", 100)
	r.Figures["snapshot_bytes"], r.Figures["first_fetch_ms"] = float64(len(file)), ms(loading)
	b.rows["snapshot_vs_loopback_go"] = r

	script := func(program string, args ...string) row {
		var local, asking float64
		must(fmt.Sscan(b.output(program, append(append(args, origin, rail.Network, fmt.Sprint(d.Seconds())), urls...)...), &local, &asking))
		return versus(local, asking, "", 100)
	}
	built := func(name string) string {
		return filepath.Join(b.dir, b.output(tools.Path("packages/"+name+"/build.sh"), b.dir))
	}
	b.output("tar", "xzf", built("typescript"))
	b.rows["snapshot_vs_loopback_typescript"] = script("node", "--input-type=module", "--eval", typeScriptChecks)
	python := b.output(tools.Path("scripts/python.sh"), "httpx", "cryptography")
	b.rows["snapshot_vs_loopback_python"] = script("env", "PYTHONPATH="+built("python"), python, "-c", pythonChecks)
}

func (b *bench) output(program string, args ...string) string {
	cmd := exec.CommandContext(b, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = b.dir, append(os.Environ(), "no_proxy=*"), os.Stderr
	return strings.TrimSpace(string(must(cmd.Output())))
}
