// Package witness has the log's checkpoints cosigned, by the protocol of c2sp.org/tlog-witness.
//
// A witness is a third party that signs a checkpoint only with proof that it extends the last one that it saw. Each
// witness has a job of its own, which holds no lock and no connection while it waits, so one that is down delays nothing.
package witness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
)

const (
	askEvery = 10 * time.Second
	// renewAfter is when an unchanged checkpoint is cosigned again, to show readers that it is still the newest.
	renewAfter     = time.Hour
	requestTime    = 10 * time.Second
	maxAnswerBytes = 64 << 10
	// attempts allows for being told the size that the witness holds.
	attempts = 3
)

// trouble is a kind of failure.
type trouble string

const (
	fork         trouble = "fork"
	unregistered trouble = "unregistered"
	failing      trouble = "failing"
)

type failure struct {
	trouble trouble
	detail  string
}

func (f failure) Error() string { return f.detail }

// Cosign is the job that sends the newest checkpoint to one witness.
type Cosign struct {
	Key string `json:"key"`
}

// Kind implements river.JobArgs.
func (Cosign) Kind() string { return "cosign" }

type witness struct {
	logdoc.Witness
	url string
}

// Panel is the configured witnesses.
type Panel struct {
	db      *pgxpool.Pool
	clock   clock.Clock
	client  *http.Client
	members []witness
}

// New checks the witnesses' keys, and makes no request.
func New(db *pgxpool.Pool, configured []config.Witness, clk clock.Clock) (*Panel, error) {
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	p := &Panel{db: db, clock: clk, client: &http.Client{Timeout: requestTime, CheckRedirect: noRedirect}}
	for i, c := range configured {
		key, err := logdoc.ParseWitness(c.Key)
		if err != nil {
			return nil, fmt.Errorf("witnesses[%d].key: %w", i, err)
		}
		p.members = append(p.members, witness{key, strings.TrimRight(c.URL, "/") + "/add-checkpoint"})
	}
	return p, nil
}

// Register adds the worker, and returns a periodic job for each witness.
func (p *Panel) Register(workers *river.Workers) (periodic []*river.PeriodicJob) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[Cosign]) error {
		i := slices.IndexFunc(p.members, func(w witness) bool { return w.String() == job.Args.Key })
		if i < 0 {
			return nil // it has left the config
		}
		return p.update(ctx, p.members[i])
	}))
	for _, w := range p.members {
		periodic = append(periodic, jobs.Every(askEvery, Cosign{Key: w.String()}))
	}
	return periodic
}

// update stores a witness's cosignature of the newest checkpoint, or why there is none.
func (p *Panel) update(ctx context.Context, w witness) error {
	type state struct {
		Name    string
		Size    int64
		Current bool
	}
	rows, err := postgres.All[state](ctx, p.db, `
		SELECT n.name, coalesce(w.size, 0) AS size, coalesce(w.size = c.size AND cosigned_at > $2 AND trouble IS NULL, false) AS current
		FROM checkpoint c, log_name n LEFT JOIN witnesses w ON w.log_name = n.name AND w.key = $1
		WHERE c.size > 0 AND n.public_key IS NOT NULL`, w.String(), p.clock.Now().Add(-renewAfter))
	if err != nil || len(rows) == 0 || rows[0].Current {
		return err
	}
	err = p.cosign(ctx, w, rows[0].Name, rows[0].Size)
	if f, ok := errors.AsType[failure](err); ok {
		// Only a cosignature ends the alarm about a fork.
		_, err = p.db.Exec(ctx, `
			INSERT INTO witnesses AS w (log_name, key, trouble, detail) VALUES ($1, $2, $3, $4)
			ON CONFLICT (log_name, key) DO UPDATE SET trouble = $3, detail = $4 WHERE w.trouble IS DISTINCT FROM 'fork'`,
			rows[0].Name, w.String(), f.trouble, f.detail)
	}
	return err
}

func (p *Panel) cosign(ctx context.Context, w witness, name string, held int64) error {
	for range attempts {
		// It is read anew each time, since another process may have sent a newer one.
		head, err := ledger.Latest(ctx, p.db)
		if err != nil || !strings.HasPrefix(head.Note, name+"\n") {
			return err
		}
		if held > head.Size {
			return failure{fork, fmt.Sprintf("it has seen %d leaves, and the log has only %d", held, head.Size)}
		}
		answer, err := p.send(ctx, w, held, head)
		if err != nil {
			return err
		}
		switch answer.Status {
		case http.StatusOK:
			return p.store(ctx, w, name, head, answer.Body)
		case http.StatusConflict:
			if held, err = strconv.ParseInt(strings.TrimSpace(string(answer.Body)), 10, 64); err != nil || held < 0 {
				return failure{failing, "it answered 409 without the size that it holds"}
			}
		case http.StatusUnprocessableEntity:
			return failure{fork, fmt.Sprintf("the log does not extend the %d leaves that it has seen", held)}
		case http.StatusForbidden, http.StatusNotFound:
			return failure{unregistered, fmt.Sprintf("it answered %d", answer.Status)}
		default:
			return failure{failing, fmt.Sprintf("it answered %d", answer.Status)}
		}
	}
	return failure{failing, "it keeps answering 409"}
}

func (p *Panel) send(ctx context.Context, w witness, held int64, head ledger.Checkpoint) (fetch.Response, error) {
	growth, err := ledger.ProveConsistency(ctx, p.db, held, head.Size)
	if err != nil {
		return fetch.Response{}, err
	}
	lines := slices.Concat([]string{fmt.Sprint("old ", held)}, growth.Proof, []string{"", head.Note})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, strings.NewReader(strings.Join(lines, "\n")))
	if err != nil {
		return fetch.Response{}, err
	}
	answer, err := fetch.Do(p.client, request, maxAnswerBytes)
	if err != nil && ctx.Err() == nil {
		err = failure{failing, "no whole answer came from its URL"}
	}
	return answer, err
}

func (p *Panel) store(ctx context.Context, w witness, name string, head ledger.Checkpoint, lines []byte) error {
	line, _, err := w.Cosignature(append([]byte(head.Note), lines...))
	if err != nil {
		return failure{failing, "its answer has no valid cosignature by the configured key"}
	}
	_, err = p.db.Exec(ctx, `
		INSERT INTO witnesses AS w (log_name, key, size, note, cosignature, cosigned_at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (log_name, key) DO UPDATE SET size = $3, note = $4, cosignature = $5, cosigned_at = $6, trouble = NULL, detail = NULL
		WHERE w.size <= $3`, name, w.String(), head.Size, head.Note, line, p.clock.Now())
	return err
}
