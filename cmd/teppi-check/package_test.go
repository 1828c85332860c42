package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/internal/testkit/tools"
)

const (
	packageName = "@teppi/teppi-check"
	// installedCommand is what npx runs. Most tests call it directly, which is quicker.
	installedCommand = "node_modules/.bin/teppi-check"
)

// project is a folder outside the checkout, in which npm has an empty cache and no network.
type project string

func (p project) command(t *testing.T, name string, args ...string) (*exec.Cmd, *strings.Builder) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	output := new(strings.Builder)
	cmd.Dir = string(p)
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.WaitDelay = 5 * time.Second
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + string(p),
		"npm_config_offline=true", "npm_config_registry=http://127.0.0.1:1", "npm_config_update_notifier=false",
	}
	return cmd, output
}

// expect runs a command, which must exit with this code and say this.
func (p project) expect(t *testing.T, exit int, says, name string, args ...string) {
	t.Helper()
	cmd, output := p.command(t, name, args...)
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != exit || !strings.Contains(output.String(), says) {
		t.Fatalf("%s %q: %v, want exit %d and %q\n%s", name, args, err, exit, says, output)
	}
}

// buildArchives returns a folder that holds the wrapper's archive and that of this machine's platform.
func buildArchives(t *testing.T) string {
	tools.Find(t, "npm")
	dist := filepath.Join(t.TempDir(), "with a space")
	build := exec.CommandContext(t.Context(), tools.Path("packages/check/build.sh"), dist)
	build.Env = append(os.Environ(), "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dist
}

func install(t *testing.T, dist string) project {
	p := project(t.TempDir())
	archives := must(filepath.Glob(filepath.Join(dist, "*.tgz")))
	p.expect(t, 0, "added 2 packages", "npm", append([]string{"install", "--no-save", "--offline"}, archives...)...)
	return p
}

func TestTheInstalledPackage(t *testing.T) {
	dist := buildArchives(t)
	p := install(t, dist)
	r := rig.New(t, rig.Options{})
	t.Run("runs no script at install", p.testNoScripts)
	t.Run("sends the prober's bytes", func(t *testing.T) { p.testBytes(t, r) })
	t.Run("has the commands of teppi", func(t *testing.T) { p.testCommands(t, r) })
	t.Run("runs the manual's workflow", func(t *testing.T) { testWorkflow(t, dist) })
	t.Run("passes on signals", p.testSignals)
	t.Run("says when it has no binary", p.testNoBinary)
}

func (p project) testNoScripts(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(string(p), "node_modules", packageName+"*", "package.json")))
	if len(paths) != 2 {
		t.Fatalf("the manifests are %q", paths)
	}
	for _, path := range paths {
		var manifest struct{ Scripts, Dependencies map[string]string }
		if err := json.Unmarshal(must(os.ReadFile(path)), &manifest); err != nil || len(manifest.Scripts)+len(manifest.Dependencies) > 0 {
			t.Errorf("%s has %+v (%v)", path, manifest, err)
		}
	}
}

func (p project) testCommands(t *testing.T, r *rig.Rig) {
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Probe(c)
	r.Probe(c)
	origin := "--origin=" + r.Daemon.Origin
	p.expect(t, 0, `"payable": true`, installedCommand, c.URL, "--json")
	p.expect(t, 1, "Not payable.", installedCommand, r.Daemon.Origin+"/absent")
	p.expect(t, 2, "connection refused", installedCommand, "http://127.0.0.1:1/")
	p.expect(t, 0, "the scorecard follows from its evidence", installedCommand, "verify", c.ID, origin, "--rpc", r.Chain.URL())
	p.expect(t, 0, "no recent probe failed", installedCommand, "explain", c.URL, origin)
	p.expect(t, 0, "teppi-check counter-probe --file", installedCommand, "counter-probe", r.Card(c).EvidenceHashes[0], origin, "--unpaid")
}

func (p project) testSignals(t *testing.T) {
	asked := make(chan struct{}, 1)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	defer silent.Close()
	for _, tt := range []struct {
		name    string
		signal  syscall.Signal
		toGroup bool
		exit    int
	}{
		{"SIGTERM to the wrapper", syscall.SIGTERM, false, 2},
		{"Ctrl-C, which reaches both", syscall.SIGINT, true, 2},
		{"a signal that the binary does not catch", syscall.SIGHUP, false, 128 + int(syscall.SIGHUP)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			cmd, output := p.command(t, installedCommand, silent.URL, "--method", "GET")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			_ = must(0, cmd.Start())
			select {
			case <-asked:
			case <-time.After(time.Minute):
				t.Fatal("the seller was not asked")
			}
			target := cmd.Process.Pid
			if tt.toGroup {
				target = -target
			}
			_ = must(0, syscall.Kill(target, tt.signal))
			err := cmd.Wait()
			if cmd.ProcessState.ExitCode() != tt.exit || strings.Contains(output.String(), "interrupted") != (tt.exit == 2) {
				t.Errorf("%v, want exit %d\n%s", err, tt.exit, output)
			}
		})
	}
}

func (p project) testNoBinary(t *testing.T) {
	for platform, says := range map[string]string{
		"aix":   "there is no package for aix-",
		"win32": packageName + "-win32-",
	} {
		pretend := `--import=data:text/javascript,Object.defineProperty(process,"platform",{value:"` + platform + `"})`
		p.expect(t, 2, says, "node", pretend, installedCommand, "version")
	}
}

func TestAnUnknownPlatformIsRefused(t *testing.T) {
	build := exec.CommandContext(t.Context(), tools.Path("scripts/packages.sh"), t.TempDir())
	build.Env = append(os.Environ(), "PLATFORMS=linux/x64")
	output, err := build.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "PLATFORMS names linux/x64") {
		t.Errorf("%v\n%s", err, output)
	}
}
