// Package fetch reads what another program sends over HTTP, within limits.
package fetch

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"
)

// ErrTooLarge means that there was more to read than the limit allows.
var ErrTooLarge = errors.New("it is too large")

// Read reads to the end. Past the limit it stops, and returns the first limit bytes with ErrTooLarge.
func Read(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return data[:limit], fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	return data, err
}

// Response is an answer whose body has been read and closed.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request and reads the answer as Read does. If the body could not be read
// whole, the error comes with the status, the header and what was read.
func Do(client *http.Client, request *http.Request, limit int) (Response, error) {
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	body, err := Read(response.Body, limit)
	return Response{response.StatusCode, response.Header, body}, err
}

// RetryAfter returns the wait that a Retry-After header asks for, as seconds or as a date,
// or false if there is no such header. The caller sets its own upper limit.
func RetryAfter(header http.Header, now time.Time) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second, true
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	return max(at.Sub(now), 0), true
}
