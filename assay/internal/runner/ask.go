package runner

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/dialect"
	"github.com/teppi/teppi/assay/internal/openrouter"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/net/fetch"
)

const (
	// maxResponse is ample for any answer within the suite's token limits. A
	// longer body is cut, and so is not JSON.
	maxResponse = 128 << 10
	maxReceipt  = 64 << 10
	// A shorter key is a placeholder, and hiding it would garble the answers.
	shortestSecret = 12
)

var pauses = []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second, 40 * time.Second}

// blameless errors are not wrong answers, even inside an HTTP 200. They tell of our account, a full queue or a timeout.
var blameless = []int{
	http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusRequestTimeout,
	http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// ourLimit finds a limit of our account in an error that would otherwise count against the host.
// A limit on tokens a minute can turn away the long cases alone, as a 413.
var ourLimit = regexp.MustCompile(`(?i)rate.?limit|quota|credit|balance`)

// attempt is one request's outcome.
type attempt struct {
	bundle.Line
	again bool
	pause time.Duration
	// reword is set if the host has revealed a quirk that the request did not allow for.
	reword bool
	// detail is for the operator alone: errors tell of accounts and addresses.
	detail string
	// status is the response's own, usage is what it says was billed, and unsent is set if no host got the request.
	status int
	usage  gjson.Result
	unsent bool
	// length is that of the response's body, as far as it was read.
	length int
}

func (a *attempt) unanswered(status int, reason string) {
	a.HTTP, a.Reason = &status, reason
}

// ask repeats a request while the obstacle may pass. An answer is never asked
// for twice, however wrong. It returns false if the budget stopped a try.
func (r *Runner) ask(ctx context.Context, b *budget, e *Endpoint, c *suite.Case) (a attempt, afforded bool) {
	waits := pauses
	rejectedBefore := false
	for {
		a, afforded = b.pay(e, c, func() attempt { return r.try(ctx, e, c) })
		switch {
		case a.reword:
		case a.Rejected() && !rejectedBefore:
			// The kinds come in a fixed order, so one broken server in a rotation would seem to refuse a kind.
			rejectedBefore = true
		case a.again && len(waits) > 0 && r.Clock.Wait(ctx, max(waits[0], min(a.pause, timeout))) == nil:
			waits = waits[1:]
		default:
			return a, afforded
		}
	}
}

func (r *Runner) try(ctx context.Context, e *Endpoint, c *suite.Case) attempt {
	quirks := e.dialect.Quirks()
	a := attempt{Line: bundle.Line{Case: c.Name, Tag: e.Tag, Dialect: quirks.Names()}}
	var salt common.Hash
	rand.Read(salt[:])
	began := r.Clock.Now()
	status, header, body, err := e.post(ctx, e.chat(c, quirks), salt)
	a.Latency = r.Clock.Now().Sub(began).Round(time.Millisecond).Seconds()
	if err != nil {
		a.unanswered(0, "no response")
		// A request that timed out may have been billed, and would hold up the run again.
		failure, ok := errors.AsType[net.Error](err)
		a.again, a.detail = !ok || !failure.Timeout(), err.Error()
		operation, ok := errors.AsType[*net.OpError](err)
		a.unsent = ok && operation.Op == "dial"
		return a
	}
	a.status, a.length = status, len(body)
	a.reword = e.dialect.Learn(quirks, dialect.Revealed(status, body))
	a.pause, _ = fetch.RetryAfter(header, r.Clock.Now())
	a.detail = fmt.Sprintf("%.300s", body)
	if json.Valid([]byte(body)) {
		a.ServedBy = openrouter.ServedBy(body)
		a.usage = gjson.Get(body, "usage")
	}
	failure := dialect.Failed(status, header, body)
	code := failure.Status
	a.again = failure.Passing
	signed := header.Get(receipt.ReceiptHeader)
	switch impostor := e.impostor(a.ServedBy, signed); {
	case status == http.StatusOK && slices.Contains(blameless, code):
		a.unanswered(code, fmt.Sprint("error ", code, " inside an HTTP 200"))
	case status == http.StatusOK && ourLimit.MatchString(errorAlone(body)),
		status != http.StatusOK && bundle.Refuses(code) && ourLimit.MatchString(a.detail):
		a.unanswered(http.StatusTooManyRequests, fmt.Sprint("a limit of our account, sent as HTTP ", status))
		a.again = true
	case status != http.StatusOK:
		a.unanswered(code, fmt.Sprint("HTTP ", status))
	case e.pinned() && strings.TrimSpace(body) == "":
		// OpenRouter sends blanks while it waits, and may end there.
		a.unanswered(0, "OpenRouter sent an empty response")
		a.again = true
	case impostor != "":
		a.unanswered(http.StatusMisdirectedRequest, impostor)
	default:
		a.HTTP, a.Response, a.Reason = &status, &body, c.Fault(body)
		a.OK = a.Reason == ""
		if a.usage.IsObject() && len(a.usage.Raw) < 1000 {
			a.Usage = json.RawMessage(a.usage.Raw)
		}
		if signed != "" && len(signed) <= maxReceipt {
			a.Receipt, a.Salt = signed, salt.Hex()
		}
	}
	return a
}

// errorAlone returns the error of a response that has no answer, or "".
func errorAlone(body string) string {
	if gjson.Get(body, "choices.0.message").Exists() {
		return ""
	}
	return gjson.Get(body, "error").Raw
}

// post returns the body as it will be kept, so that a recount judges the same text.
func (e *Endpoint) post(ctx context.Context, chat chat, salt common.Hash) (status int, header http.Header, body string, err error) {
	data, err := json.Marshal(chat)
	if err != nil {
		return 0, nil, "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(data))
	if err != nil {
		return 0, nil, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	if e.pinned() {
		openrouter.AskWhoServes(request.Header)
	} else {
		request.Header.Set(receipt.SaltHeader, salt.Hex())
	}
	// Following a redirect would grade whoever it leads to.
	client := *e.client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := fetch.Do(&client, request, maxResponse)
	if errors.Is(err, fetch.ErrTooLarge) {
		err = nil // its beginning is kept, and judged
	}
	body = strings.ToValidUTF8(string(response.Body), "\ufffd")
	if len(e.key) >= shortestSecret {
		body = strings.ReplaceAll(body, e.key, "[key]")
	}
	return response.Status, response.Header, body, err
}

// impostor says how an answer shows that it is not of this host and model, or returns "".
func (e *Endpoint) impostor(servedBy, header string) string {
	if e.pinned() {
		if servedBy != "" && !e.listed.Named(servedBy) {
			return fmt.Sprintf("served by %.80q", servedBy)
		}
		return ""
	}
	signed, _ := base64.RawURLEncoding.DecodeString(header)
	model, agent := gjson.GetBytes(signed, "body.model").Str, gjson.GetBytes(signed, "body.host.agentId").Str
	switch {
	case model != "" && model != e.model:
		return fmt.Sprintf("the receipt is for the model %.80q", model)
	case agent != "" && agent != e.Name && strings.HasPrefix(e.Name, agentPrefix):
		return fmt.Sprintf("the receipt is from %.80q", agent)
	}
	return ""
}
