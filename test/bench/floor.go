package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
)

// floorWriters is as many as the prober lets be busy at once.
const floorWriters = 24

// floorRate is how many probes a second the same Postgres could store if each were only its three durable
// writes: the receipt, the answer and the result. Each is one row of about its real size, in a commit of its own.
func (w *world) floorRate(window time.Duration) float64 {
	w.exec(`CREATE TABLE floor (hash text PRIMARY KEY, body bytea NOT NULL)`)
	var probes atomic.Int64
	var writers sync.WaitGroup
	failures := make([]error, floorWriters)
	began := time.Now()
	for i := range failures {
		writers.Go(func() {
			for ; failures[i] == nil && time.Since(began) < window; probes.Add(1) {
				for _, size := range []int{500, 2300, 1500} {
					body := make([]byte, size)
					rand.Read(body) // it never fails
					_, err := w.DB.Exec(w, `INSERT INTO floor (hash, body) VALUES ($1, $2)`, digest.Of(body), body)
					failures[i] = cmp.Or(failures[i], err)
				}
			}
		})
	}
	writers.Wait()
	check(errors.Join(failures...))
	return float64(probes.Load()) / time.Since(began).Seconds()
}
