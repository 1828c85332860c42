package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/net/fetch"
)

const (
	postTime    = 10 * time.Second
	answerBytes = 16 << 10
	// giveUpAfter is how long a receiver may fail before its watcher is dropped.
	giveUpAfter = 7 * 24 * time.Hour
)

var errGone = errors.New("it answered 410")

// Register adds the worker that delivers notices.
func Register(workers *river.Workers, o Options) {
	river.AddWorker(workers, river.WorkFunc(o.deliver))
}

func (o Options) deliver(ctx context.Context, job *river.Job[jobs.Notify]) error {
	id := job.Args.WatcherID
	watcher, err := postgres.One[struct {
		URL          string
		FailingSince *time.Time
	}](ctx, o.DB, `SELECT url, failing_since FROM watchers WHERE id = $1`, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil // it has unsubscribed
	} else if err != nil {
		return err
	}
	_, failure := post(ctx, o.Dial, watcher.URL, job.Args.Notice)
	now := o.Clock.Now()
	longFailing := watcher.FailingSince != nil && now.Sub(*watcher.FailingSince) >= giveUpAfter
	switch {
	case failure == nil:
		_, err = o.DB.Exec(ctx, `UPDATE watchers SET failing_since = NULL WHERE id = $1 AND failing_since IS NOT NULL`, id)
	// A whole notice's attempts must fail, or one slip after a quiet week would do.
	case errors.Is(failure, errGone), job.Attempt >= job.MaxAttempts && longFailing:
		_, err = o.DB.Exec(ctx, `DELETE FROM watchers WHERE id = $1`, id)
	default:
		_, err = o.DB.Exec(ctx, `UPDATE watchers SET failing_since = $2 WHERE id = $1 AND failing_since IS NULL`, id, now)
		err = errors.Join(fmt.Errorf("the receiver of %s did not take a notice: %w", id, failure), err)
	}
	return err
}

// post returns the start of a 2xx answer. Its errors hold nothing of the URL,
// the answer, or our own network.
func post(ctx context.Context, guard *dial.Guard, receiver string, document []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, receiver, bytes.NewReader(document))
	if err != nil {
		return nil, plain(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "teppi-watch")
	client := guard.Client(postTime)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	// The status decides, even if the body is long or cut short.
	response, err := fetch.Do(client, request, answerBytes)
	switch status := response.Status; {
	case status == 0:
		return nil, plain(err)
	case status == http.StatusGone:
		return nil, errGone
	case status/100 == 3:
		return nil, fmt.Errorf("it answered %d, and no redirect is followed", status)
	case status/100 != 2:
		return nil, fmt.Errorf("it answered %d", status)
	}
	return response.Body, nil
}

func plain(err error) error {
	_, noName := errors.AsType[*net.DNSError](err)
	failed, _ := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, dial.ErrRefused):
		return errors.New("its address is private, loopback or link-local")
	case noName:
		return errors.New("its host name does not resolve")
	case failed != nil && failed.Timeout():
		return fmt.Errorf("it gave no answer within %s", postTime)
	}
	return errors.New("the connection or its TLS handshake failed")
}
