package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/postgres"
)

const childVariable = "BENCH_CHILD"

// spec says what a child process serves: Teppi's roles or, with none, bare echo.
type spec struct {
	Roles []daemon.Role
	// Driven runs no periodic job, and Ahead moves the clock.
	Driven bool
	Ahead  time.Duration
	// Guarded holds the clock against the chain, as teppi serve does.
	Guarded bool
	// Body is echo's answer. With a Database, echo reads it from there by its key.
	Body, Database string
	Profile        string
}

// vitals is a child's answer to each line on its input.
type vitals struct {
	Origin, Console string
	// PeakMemory is all that the runtime has taken from the system.
	Heap, PeakMemory  uint64
	Goroutines, Files int
}

// child is a measured process, apart from the load and the sellers.
type child struct {
	vitals
	cmd *exec.Cmd
	in  io.WriteCloser
	out *json.Decoder
}

func (b *bench) start(name string, s spec, env ...string) *child {
	if b.profiles != "" {
		check(os.MkdirAll(b.profiles, 0o750))
		s.Profile = filepath.Join(b.profiles, name+".pprof")
	}
	c := &child{cmd: exec.Command(must(os.Executable()))}
	c.cmd.Env, c.cmd.Stderr = append(env, childVariable+"="+string(encode(s))), os.Stderr
	c.in = must(c.cmd.StdinPipe())
	c.out = json.NewDecoder(must(c.cmd.StdoutPipe()))
	check(c.cmd.Start())
	c.measure()
	return c
}

func (c *child) measure() vitals {
	must(fmt.Fprintln(c.in))
	check(c.out.Decode(&c.vitals))
	return c.vitals
}

// stop returns the processor time that the child used. It may be called again.
func (c *child) stop() time.Duration {
	if c.cmd.ProcessState == nil {
		check(c.in.Close())
		check(c.cmd.Wait())
	}
	return c.cmd.ProcessState.UserTime() + c.cmd.ProcessState.SystemTime()
}

type ahead struct {
	clock.System
	by time.Duration
}

func (a ahead) Now() time.Time { return a.System.Now().Add(a.by) }

// open is an installation with the default settings, but for the variables in env.
func open(ctx context.Context, env []string, clk clock.Clock) *install.Installation {
	getenv := func(name string) (value string) {
		for _, pair := range env {
			if rest, found := strings.CutPrefix(pair, name+"="); found {
				value = rest
			}
		}
		return value
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return must(install.Open(ctx, must(config.Load(os.DevNull, env)), getenv, clk, log))
}

func runChild(text string) {
	var s spec
	var v vitals
	check(json.Unmarshal([]byte(text), &s))
	ctx := context.Background()
	// Ctrl-C reaches the whole group, and the parent stops its children in order.
	signal.Ignore(os.Interrupt)
	if len(s.Roles) == 0 {
		v.Origin = serveEcho(ctx, s)
	} else {
		var clk clock.Clock = ahead{by: s.Ahead}
		if s.Guarded {
			clk = clock.NewGuard(clock.System{}, nil)
		}
		in := open(ctx, os.Environ(), clk)
		defer in.Close()
		d := must(daemon.Start(ctx, in, daemon.Options{Roles: s.Roles, Driven: s.Driven}))
		defer func() { check(d.Stop()) }()
		v.Origin, v.Console = d.Origin, d.ConsoleURL
	}
	if s.Profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(s.Profile))))
		defer pprof.StopCPUProfile()
	}
	for n, lines := 0, bufio.NewScanner(os.Stdin); lines.Scan(); n++ {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		if s.Profile != "" {
			heap := must(os.Create(fmt.Sprintf("%s.heap%02d", s.Profile, n)))
			check(errors.Join(pprof.WriteHeapProfile(heap), heap.Close()))
		}
		files, _ := os.ReadDir("/dev/fd")
		v.Heap = memory.HeapAlloc
		v.PeakMemory = memory.Sys
		v.Goroutines = runtime.NumGoroutine()
		v.Files = len(files)
		check(json.NewEncoder(os.Stdout).Encode(v))
	}
}

func serveEcho(ctx context.Context, s spec) string {
	e := echo.New()
	body := []byte(s.Body)
	handler := func(c echo.Context) error { return c.JSONBlob(http.StatusOK, body) }
	if s.Database != "" {
		db := must(postgres.Connect(ctx, s.Database))
		handler = func(c echo.Context) error {
			digits, _, _ := strings.Cut(strings.TrimPrefix(c.QueryParam("url"), "http://s"), ".")
			key, _ := strconv.Atoi(digits)
			var body []byte
			if err := db.QueryRow(c.Request().Context(), `SELECT body FROM baseline WHERE key = $1`, key).Scan(&body); err != nil {
				return err
			}
			return c.JSONBlob(http.StatusOK, body)
		}
	}
	e.GET("/v1/check", handler)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { check(http.Serve(listener, e)) }()
	return "http://" + listener.Addr().String()
}
