package recordtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
)

// Payee is the usual payee.
const Payee = "0x00000000000000000000000000000000000000aa"

const outputSchema = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`

// Call is how one probe goes. The zero value is a clean, unpaid handshake that
// quotes 1000 and publishes a schema.
type Call struct {
	// Down leaves the handshake unanswered, and Handshake replaces its answer.
	Down      bool
	Handshake string
	NoSchema  bool
	PayTo     string
	// Quote and Listed are 1000 unless set.
	Quote, Listed int
	// Offers replace the one offer on Base Sepolia, with PayTo and Quote. Chosen is the index of the one that Teppi takes.
	Offers []Offer
	Chosen int
	// Query is the operator's own input. Without one, the seller's example is sent.
	Query string
	// Trigger is empty for a scheduled probe.
	Trigger judge.Trigger
	// MS is how long each answer takes: 100 unless set.
	MS float64

	// Version is the verifier version that judges it: the current one unless set.
	Version string

	Paid bool
	// Status is 200 unless set, Header is one more line, and Body is good output unless set.
	Status       int
	Header, Body string
	NotCharged   bool
	// Taken is what is charged: the quote unless set. Obstacle is as in judge.Attempt.
	Taken    int
	Obstacle string
}

// Entries are the hashes of what a probe added, or empty.
type Entries struct{ Free, Paid string }

// Days probes once a day, and leaves the clock at the last probe.
func (r *Record) Days(days int, call Call, all ...catalog.Capability) {
	r.t.Helper()
	for range days {
		r.Clock.Advance(Day)
		for _, c := range all {
			r.Probe(c, call)
		}
	}
}

// Probe judges one probe at the clock's time. Its entries wait for Review.
func (r *Record) Probe(c catalog.Capability, call Call) (added Entries) {
	r.t.Helper()
	r.probes++
	chosen := Offer{Network: "base-sepolia", PayTo: call.PayTo, Amount: call.Quote}
	if call.Offers != nil {
		chosen = call.Offers[call.Chosen]
		call.Handshake = "HTTP/1.1 402 Payment Required\r\nPayment-Required: " + Terms(c.URL, call.Offers...) + "\r\n\r\n"
	}
	chosen, rail := chosen.complete()
	call.PayTo, call.Quote = chosen.PayTo, chosen.Amount
	call.Listed, call.Taken = cmp.Or(call.Listed, 1000), cmp.Or(call.Taken, call.Quote)
	p := &probe{
		Call: call, rail: rail, method: chosen.Method, number: r.probes, kept: map[string][]byte{}, at: r.Clock.Now().Truncate(time.Second),
	}
	o := p.observe(c)
	rules, _ := judge.Under(cmp.Or(call.Version, judge.Version))
	verdict, err := rules.Judge(o, func(hash string) ([]byte, error) { return p.kept[hash], nil })
	r.must(err)

	ctx := r.t.Context()
	r.must(pgx.BeginFunc(ctx, r.DB, func(tx pgx.Tx) error {
		var batch pgx.Batch
		batch.Queue(`SET LOCAL synchronous_commit = off`)
		batch.Queue(`INSERT INTO probes (id, capability_id, drawn_at, state, outcome) VALUES ($1, $2, $3, 'done', 'paid')`, o.ProbeID, c.ID, o.At)
		if call.Paid {
			p.queuePayment(&batch, c, o)
		}
		r.must(tx.SendBatch(ctx, &batch).Close())
		_, err := evidence.PutAll(ctx, tx, p.messages)
		r.must(err)
		for _, e := range verdict.Entries() {
			var batch pgx.Batch
			r.must(record.Queue(&batch, e))
			r.must(tx.SendBatch(ctx, &batch).Close())
		}
		return nil
	}))
	for hash, e := range map[*string]*judge.Entry{&added.Free: verdict.Free, &added.Paid: verdict.Paid} {
		if e != nil {
			document, err := digest.Canonical(e)
			r.must(err)
			*hash = digest.Of(document)
		}
	}
	return added
}

type probe struct {
	Call
	rail     rails.Rail
	method   string
	number   int
	at       time.Time
	kept     map[string][]byte
	messages [][]byte
}

func (p *probe) keep(message []byte) string {
	p.kept[digest.Of(message)], p.messages = message, append(p.messages, message)
	return digest.Of(message)
}

func (p *probe) exchange(request wire.Request, response string) []judge.Exchange {
	sent, _ := request.Bytes()
	x := judge.Exchange{RequestHash: p.keep(sent), ElapsedMS: cmp.Or(p.MS, 100), Ending: judge.Cut}
	if !p.Down {
		x.ResponseHash, x.Ending = p.keep([]byte(response)), judge.Complete
	}
	return []judge.Exchange{x}
}

func (p *probe) observe(c catalog.Capability) judge.Observation {
	target, _ := url.Parse(c.URL)
	o := judge.Observation{
		ProbeID: fmt.Sprintf("probe_%06d", p.number), CapabilityID: c.ID, At: p.at, InputSource: "example",
		Networks: []string{p.rail.Network}, Method: p.method, Listed: strconv.Itoa(p.Listed), Trigger: p.Trigger,
	}
	if p.Query != "" {
		o.InputSource, target.RawQuery = "operator", p.Query
	}
	request := wire.Request{Method: c.Method, URL: target}
	o.Handshake = p.exchange(request, cmp.Or(p.Handshake, p.terms(c)))
	if !p.Paid {
		return o
	}
	payment := fmt.Sprintf(`{"x402Version":1,"scheme":"exact","network":"base-sepolia","payload":{"signature":"0x00","authorization":{
		"from":%q,"to":%q,"value":"%d","validAfter":"0","validBefore":"%d","nonce":%q}}}`, p.wallet(), p.PayTo, p.Quote, p.at.Unix()+60, p.word())
	a := &judge.Attempt{Contributor: fmt.Sprint("w", p.number), DeadlineSeconds: 60, Obstacle: p.Obstacle}
	a.Exchanges = p.exchange(request.With("X-PAYMENT", base64.StdEncoding.EncodeToString([]byte(payment))),
		fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Type: application/json\r\n%s\r\n\r\n%s",
			cmp.Or(p.Status, 200), cmp.Or(p.Header, "Server: test"), cmp.Or(p.Body, fmt.Sprintf(`{"n":%d}`, p.number))))
	if !p.NotCharged {
		a.Settlement = &judge.Settlement{Network: p.rail.Network, Transaction: p.word(), PayTo: p.PayTo, Asset: p.rail.Asset,
			Amount: strconv.Itoa(p.Taken)}
	}
	o.Purchase = &judge.Purchase{Attempt: a}
	return o
}

func (p *probe) wallet() string { return fmt.Sprintf("0x%040x", p.number) }
func (p *probe) word() string   { return fmt.Sprintf("0x%064x", p.number) }

func (p *probe) terms(c catalog.Capability) string {
	schema := `,"outputSchema":` + outputSchema
	if p.NoSchema {
		schema = ""
	}
	return fmt.Sprintf("HTTP/1.1 402 Payment Required\r\nContent-Type: application/json\r\n\r\n"+
		`{"x402Version":1,"accepts":[{"scheme":"exact","network":"base-sepolia","maxAmountRequired":"%d","resource":%q,"payTo":%q,`+
		`"asset":%q,"maxTimeoutSeconds":60,"extra":{"name":"USDC","version":"2"}%s}]}`, p.Quote, c.URL, p.PayTo, p.rail.Asset, schema)
}

func (p *probe) queuePayment(batch *pgx.Batch, c catalog.Capability, o judge.Observation) {
	batch.Queue(`INSERT INTO wallets (address, contributor) VALUES ($1, $2)`, p.wallet(), o.Purchase.Attempt.Contributor)
	batch.Queue(`
		INSERT INTO receipts (payload_hash, probe_id, wallet, seller, network, pay_to, nonce, listed, quote, opened_at, valid_before, start_block)
		VALUES ($1, $2, $3, $4, $5, $6, $1, $7, $8, $9, $9, 0)`,
		p.word(), o.ProbeID, p.wallet(), c.Seller(), p.rail.Network, p.PayTo, p.Listed, p.Quote, p.at)
	amount, transaction := p.Taken, new(p.word())
	if p.NotCharged {
		amount, transaction = 0, nil
	}
	batch.Queue(`
		INSERT INTO settlements (probe_id, amount, transaction, block_number, block_hash, resolved_at)
		VALUES ($1, $2, $3, 1, '0x', $4)`,
		o.ProbeID, amount, transaction, p.at)
}
