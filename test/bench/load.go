package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const clients = 32

// tally is what some load got back.
type tally struct {
	served []time.Duration
	// shed counts the answers of 429 or 503 with a Retry-After.
	shed    int
	elapsed time.Duration
}

func (t *tally) add(more tally) {
	t.served, t.shed, t.elapsed = append(t.served, more.served...), t.shed+more.shed, t.elapsed+more.elapsed
}

func (t tally) rate() float64 { return float64(len(t.served)) / t.elapsed.Seconds() }

// load keeps one request open on each connection. Any answer but a 200 or a
// proper refusal ends the run.
func (b *bench) load(origin string, connections int, d time.Duration, path func() string) (total tally) {
	tallies := make([]tally, connections)
	began := time.Now()
	group, ctx := errgroup.WithContext(b)
	for i := range tallies {
		group.Go(func() error {
			conn, err := net.Dial("tcp", strings.TrimPrefix(origin, "http://"))
			if err != nil {
				return err
			}
			defer conn.Close()
			t, answers := &tallies[i], bufio.NewReaderSize(conn, 8<<10)
			for time.Since(began) < d && ctx.Err() == nil {
				asked := path()
				sent := time.Now()
				_, _ = io.WriteString(conn, "GET "+asked+" HTTP/1.1\r\nHost: bench\r\n\r\n") // the read reports a failure
				answer, err := http.ReadResponse(answers, nil)
				if err != nil {
					return err
				}
				switch err := answer.Body.Close(); { // which reads it to its end
				case err != nil:
					return err
				case answer.StatusCode == http.StatusOK:
					t.served = append(t.served, time.Since(sent))
				case slices.Contains([]int{429, 503}, answer.StatusCode) && answer.Header.Get("Retry-After") != "":
					t.shed++
				default:
					return fmt.Errorf("GET %s: %s", asked, answer.Status)
				}
			}
			return ctx.Err()
		})
	}
	check(group.Wait())
	for _, t := range tallies {
		total.add(t)
	}
	total.elapsed = time.Since(began)
	return total
}

// checks returns the path of a check of each capability.
func (w *world) checks() (paths []string) {
	for i := range w.ids {
		paths = append(paths, "/v1/check?url="+url.QueryEscape(w.market.url(i)))
	}
	return paths
}

// zipf picks the nth path in proportion to 1/n.
func zipf(paths []string) func() string {
	running, total := make([]float64, len(paths)), 0.0
	for i := range running {
		total += 1 / float64(i+1)
		running[i] = total
	}
	return func() string {
		i, _ := slices.BinarySearch(running, rand.Float64()*total)
		return paths[i]
	}
}

func uniform(paths []string) func() string {
	return func() string { return paths[rand.IntN(len(paths))] }
}

func fetch(address string) []byte {
	answer, err := http.Get(address)
	check(err)
	defer answer.Body.Close()
	return must(io.ReadAll(answer.Body))
}
