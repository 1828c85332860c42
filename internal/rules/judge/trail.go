package judge

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/transcript"
)

const (
	maxRedirects = 10
	// goneForMS is how long a job's address must answer 404 or 410 before the job has failed.
	goneForMS = 60_000
)

// Request is a request that follows the paid one. It never carries the payment.
type Request struct {
	URL *url.URL
	// Repeats means that it has the method and body of the paid request. Otherwise it is a GET.
	Repeats bool
	// SameOrigin means that it goes to the origin that was paid, and so may have the same headers.
	SameOrigin bool
	// Poll means that it asks about a job, and should follow a pause.
	Poll bool
	// Missing means that the last poll found nothing at this address.
	Missing bool
}

// Trail follows a paid call through its redirects and polls. The prober asks it where to
// go next, and the judge replays it, so the two can't disagree about what an answer meant.
type Trail struct {
	promise answer.Promise
	// createsOutput means that an empty 201 is followed, because output was promised.
	createsOutput, sellsHTML bool
	home                     *url.URL
	next                     Request
	more                     bool
	// end is set when the trail has stopped short of output.
	end *row

	answers, redirects int
	// polling is set from a job's ticket on, and fetching once the job has pointed to its result.
	polling, fetching bool
	// sure means that the seller named the address as the job's status, so that a 404 there is proof.
	sure bool
	// reports are the ticket, and the status that pointed to the result.
	reports []answer.Output
	goneMS  float64
	late    bool
}

// NewTrail replays an observation's paid call, which must have at least one exchange.
func NewTrail(o Observation, read Source) (*Trail, error) { return current.NewTrail(o, read) }

// HasTrails reports whether NewTrail can retrace the calls that were made under these rules.
func (rules *Rules) HasTrails() bool { return !rules.noTrails }

// NewTrail replays a paid call under these rules.
func (rules *Rules) NewTrail(o Observation, read Source) (*Trail, error) {
	if len(o.Handshake) == 0 || o.Purchase == nil || o.Purchase.Attempt == nil {
		return nil, errors.New("the observation has no paid call")
	}
	h, err := rules.readHandshake(o, read)
	if err != nil {
		return nil, err
	}
	schema, err := h.schema(read)
	if err != nil {
		return nil, err
	}
	c, err := h.readCall(schema, read)
	if err != nil {
		return nil, err
	}
	return c.trail(), nil
}

func (c *call) trail() *Trail {
	if c.followedTrail != nil {
		return c.followedTrail
	}
	home, err := url.Parse(c.attempt.URL)
	if err != nil || home.Host == "" {
		home = &url.URL{Scheme: "https", Host: "seller.invalid"}
	}
	t := &Trail{promise: answer.NewPromise(c.schema, c.reading.OutputExample), home: home, next: Request{URL: home, Repeats: true}}
	c.followedTrail = t
	t.createsOutput = c.outputPromised()
	t.sellsHTML = strings.Contains(c.promisedMediaType(), "html")
	for i, x := range c.attempt.Exchanges {
		t.Add(x, c.replies[i])
	}
	return t
}

// Next returns the request to make, or false if the call has come to its end.
func (t *Trail) Next() (Request, bool) { return t.next, t.more }

// Late reports whether we have been late for a request, and have not seen the job running since.
func (t *Trail) Late() bool { return t.late }

// Add takes in the answer to the last request.
func (t *Trail) Add(x Exchange, reply transcript.Response) {
	wasMissing := t.next.Missing
	t.answers++
	t.more = false
	t.end = nil
	t.next.Missing = false
	t.late = t.late || x.Late
	switch class := reply.Status / 100; {
	case class == 3 && (!t.polling || reply.Status != http.StatusNotModified):
		t.redirect(reply)
	case class == 2 && isWhole(x.Ending, reply), reply.Status == http.StatusAccepted:
		t.readSuccess(x, reply)
	case t.answers > 1:
		t.readFailure(x, reply)
	}
	if !t.next.Missing {
		return
	}
	if !wasMissing {
		t.goneMS = 0
		return
	}
	t.goneMS += x.WaitedMS + x.ElapsedMS
	if t.goneMS >= goneForMS {
		t.stop(failed(JobLost))
	}
}

// outcome returns the row for a call that was followed and gave no output.
func (t *Trail) outcome() (row, bool) {
	switch {
	case t.more && t.polling:
		return unseen(JobUnfinished), true
	case t.more:
		return unseen(NotFollowed), true
	case t.end == nil:
		return row{}, false
	case t.late && t.end.kind == isJudged:
		// A result may have expired while we were away.
		return undecided(string(OurFailure)), true
	}
	return *t.end, true
}

func (t *Trail) stop(r row) { t.more, t.end = false, &r }

func (t *Trail) pollAgain() { t.more, t.next.Poll, t.next.Repeats = true, true, false }

// resolve reads an address that the seller gave, or returns nil if it can't be requested.
func (t *Trail) resolve(reference string) *url.URL {
	to, err := t.next.URL.Parse(strings.TrimSpace(reference))
	if err != nil || reference == "" || to.Hostname() == "" || to.Scheme != "http" && to.Scheme != "https" {
		return nil
	}
	to.User, to.Fragment = nil, ""
	return to
}

func (t *Trail) isHome(u *url.URL) bool {
	origin := func(u *url.URL) string {
		port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
		return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
	}
	return u != nil && origin(u) == origin(t.home)
}

func (t *Trail) goTo(to *url.URL) { t.more, t.next = true, Request{URL: to, SameOrigin: t.isHome(to)} }

func (t *Trail) redirect(reply transcript.Response) {
	to := t.resolve(reply.Header.Get("Location"))
	repeats := t.next.Repeats && (reply.Status == http.StatusTemporaryRedirect || reply.Status == http.StatusPermanentRedirect)
	t.redirects++
	switch {
	case to == nil && t.answers > 1:
		t.stop(failed(NeverDelivered))
	case to == nil:
	case t.redirects > maxRedirects:
		t.stop(unseen(NotFollowed))
	default:
		t.goTo(to)
		t.next.Repeats = repeats
	}
}

func (t *Trail) readFailure(x Exchange, reply transcript.Response) {
	out, _ := answer.Read(reply, false) // a body that can't be read says nothing of a job
	job, status := out.Job(), reply.Status
	running := job.State == answer.Running || job.ShowsProgress
	gone := status == http.StatusNotFound || status == http.StatusGone
	switch {
	case x.Ending == AddressRefused:
		t.stop(unseen(NotFollowed))
	case x.Ending == TooLarge:
		t.stop(unseen(PastOurLimit))
	case answer.IsChallenge(reply):
		t.stop(unseen(BotChallenge))
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		t.stop(unseen(SignInRequired))
	case t.polling && job.State == answer.Failed:
		t.stop(failed(JobFailed))
	case t.polling && gone && !running:
		t.pollAgain()
		t.next.Missing = t.sure
	case t.polling && (status/100 != 4 || running || slices.Contains(busyStatuses, status)):
		// A poll is free, so a passing fault is worth another.
		t.pollAgain()
	case gone:
		t.stop(failed(NeverDelivered))
	case status/100 == 4:
		t.stop(unseen(NotFollowed))
	case status/100 == 5:
		t.stop(down(ServerError))
	default:
		t.stop(down(NoWholeAnswer))
	}
}

var busyStatuses = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests}

func (t *Trail) readSuccess(x Exchange, reply transcript.Response) {
	out, unread := answer.Read(reply, x.Ending != Complete)
	empty := errors.Is(unread, answer.ErrEmpty)
	switch {
	case t.answers > 1 && answer.IsSignInPage(reply):
		t.stop(unseen(SignInRequired))
	case !t.polling:
		t.readFirstAnswer(reply, out, empty)
	case t.fetching && reply.Status != http.StatusAccepted:
	case reply.MediaType() == "text/html" && !t.sellsHTML:
		// A status page for people proves nothing either way.
		t.stop(unseen(ResultNotShown))
	default:
		t.readStatus(reply, out, empty)
	}
}

// readFirstAnswer tells a job's ticket from output.
func (t *Trail) readFirstAnswer(reply transcript.Response, out answer.Output, empty bool) {
	job := out.Job()
	location := t.resolve(cmp.Or(reply.Header.Get("Operation-Location"), reply.Header.Get("Location")))
	to := cmp.Or(location, t.resolve(job.StatusAt))
	isJob := reply.Status == http.StatusAccepted || job.HasID || job.Bare() || job.JobWord && t.answers > 1
	switch link := cmp.Or(location, t.resolve(job.ResultAt), t.resolve(job.VagueAt)); {
	case job.State == answer.Failed && isJob:
		t.stop(failed(JobFailed))
		return
	case job.State == answer.Failed, job.SaysError, out.IsError(t.promise):
		return
	case t.isTicket(reply, job, to):
	case link != nil && t.answers == 1 && (empty && t.createsOutput || t.promise.Awaits(job) && t.promise.Validate(out) != nil):
		// The promised output is not here, but there is a link to it.
		t.goTo(link)
		return
	default:
		return
	}
	t.polling, t.reports = true, []answer.Output{out}
	// An address with no leading slash may be meant against another base.
	t.sure = location != nil || strings.HasPrefix(job.StatusAt, "/") || strings.Contains(job.StatusAt, "://")
	to = cmp.Or(to, t.resolve(job.ResultAt))
	if vague := t.resolve(job.VagueAt); to == nil && t.isHome(vague) {
		to = vague
	}
	if to == nil && t.answers > 1 && !t.next.Repeats {
		// A redirect has led to the job's status.
		to, t.sure = t.next.URL, true
	}
	if to == nil {
		t.stop(unseen(NoPollAddress))
		return
	}
	t.goTo(to)
	t.pollAgain()
}

// isTicket must not take a product for a ticket because it has a status of its own, as a
// pending transaction has.
func (t *Trail) isTicket(reply transcript.Response, job answer.Job, address *url.URL) bool {
	delivers := t.promise.Delivers(job, answer.Job{})
	switch {
	case job.State == answer.Done && reply.Status == http.StatusAccepted:
		return address != nil || job.Bare()
	case job.State == answer.Done && !job.SaysOK:
		return job.Bare() && job.StatusAt != ""
	case reply.Status == http.StatusAccepted:
		return true
	case job.State == answer.Running:
		return address != nil || job.Bare() || job.HasID || job.JobWord || job.HasAnyID && !delivers
	case job.StatusAt != "":
		return job.Bare() || job.HasID || !delivers && (job.HasAnyID || t.isHome(address))
	}
	return job.Bare() && job.HasID && job.State != answer.Done
}

// readStatus reads the answer to a poll.
func (t *Trail) readStatus(reply transcript.Response, out answer.Output, empty bool) {
	job := out.Job()
	ticket := t.reports[0].Job()
	delivers := t.promise.Delivers(job, ticket)
	result := t.resolve(job.ResultAt)
	// A product may have a status of its own, such as "active" or "expired".
	isProduct := delivers && !job.JobWord && !job.ShowsProgress && t.promise.Validate(out) == nil
	running := job.State == answer.Running || job.State == answer.Unknown && !isProduct ||
		job.ShowsProgress && (job.State == answer.Unstated || job.SaysOK)
	switch {
	case job.State == answer.Failed && (!isProduct || job.HasID), job.SaysError && !job.ShowsProgress:
		t.stop(failed(JobFailed))
	case reply.Status == http.StatusAccepted, empty, running:
		if to := t.resolve(reply.Header.Get("Location")); to != nil && reply.Status == http.StatusAccepted {
			t.goTo(to)
		}
		t.pollAgain()
		t.late = false
	case delivers, out.IsError(t.promise):
	case job.State == answer.Done && result != nil:
		t.reports, t.fetching, t.sure = append(t.reports, out), true, true
		t.goTo(result)
	case job.AddsTo(ticket):
	case job.State == answer.Done:
		t.stop(unseen(ResultNotShown))
	default:
		t.pollAgain()
	}
}

// schemaIsOfTheJob reports whether the seller's schema describes the job's ticket or status
// and not this result. If the result has a field of the schema's that they lacked, it is held to it.
func (t *Trail) schemaIsOfTheJob(result answer.Output) bool {
	return slices.ContainsFunc(t.reports, func(report answer.Output) bool {
		return t.promise.Validate(report) == nil && !t.promise.Delivers(result.Job(), report.Job()) && !t.promise.Awaits(report.Job())
	})
}

func (t *Trail) exampleIsOfTheJob() bool {
	return slices.ContainsFunc(t.reports, func(report answer.Output) bool { return !t.promise.UnlikeExample(report) })
}
