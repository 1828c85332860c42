package probe_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/wire"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

// script is one seller of testdata/answers, whose README explains the fields.
type script struct {
	Request      struct{ Method, Path string }
	Unpaid, Paid scriptedReply
	Listing      json.RawMessage
	Allowed      []string
}

type scriptedReply struct {
	Path, When string
	Status     int
	Headers    map[string]json.RawMessage
	Body       json.RawMessage
	BodyBase64 []byte `json:"body_base64"`
	StaysOpen  bool   `json:"stays_open"`
	Charges    bool
	Refunds    string
	First      *scriptedReply
	Then       []scriptedReply
	Unless     []scriptedReply
}

// scriptedSeller plays a script on a host name of its own.
type scriptedSeller struct {
	script
	catalog.Capability
	t             *testing.T
	chain         *evm.Chain
	payee         evm.Account
	origin, other string

	mu               sync.Mutex
	quotes, payments int
	visits           map[string]int
}

// openScripts starts every seller of testdata/answers, and adds it to the catalog.
func openScripts(t *testing.T, r *rig.Rig) map[string]*scriptedSeller {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Payment-Signature")+req.Header.Get("X-Payment") != "" {
			t.Error("the payment was sent to another origin")
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"port":"Aldport","height":3.1}`)
	}))
	t.Cleanup(other.Close)
	all := map[string]*scriptedSeller{}
	paths, _ := filepath.Glob("testdata/answers/*.json")
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		s := &scriptedSeller{t: t, chain: r.Chain, payee: evm.NamedAccount("script " + name), other: other.URL, visits: map[string]int{}}
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, json.Unmarshal(data, &s.script))
		server := httptest.NewServer(s)
		t.Cleanup(server.Close)
		s.origin = strings.Replace(server.URL, "127.0.0.1", name+".localhost", 1)
		if s.Listing != nil {
			l, err := listing.Read(strings.NewReader(s.fill(string(s.Listing), "")))
			must(t, err)
			l.Source = "file:///" + name
			_, err = catalog.Import(t.Context(), r.DB, l, catalog.Timing{
				Now: r.Clock.Now(), Rates: draws.Rates{New: 1, Established: 1}, Random: rand.New(rand.NewPCG(1, 1)),
			})
			must(t, err)
			// A script counts its requests, so it gets only the probes that a test asks for.
			pgtest.Exec(t, r.DB, `DELETE FROM extra_probes`)
		}
		s.Capability = r.AddURL(s.Request.Method, s.origin+s.Request.Path, catalog.Addition{Name: name})
		all[name] = s
	}
	return all
}

// probeInGroups probes each capability once. Every sandbox block moves the chain's
// clock on by a second, so too many payments at once would outlast their signatures.
func probeInGroups(r *rig.Rig, all []catalog.Capability) {
	for group := range slices.Chunk(all, 12) {
		r.Probe(group...)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *scriptedSeller) fill(text, lastSegment string) string {
	return strings.NewReplacer("{origin}", s.origin, "{other}", s.other, "{payee}", s.payee.Address.Hex(),
		"{last_segment}", lastSegment, "{rising_amount}", fmt.Sprint(10000+s.quotes)).Replace(text)
}

func (s *scriptedSeller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var head strings.Builder
	_ = r.Header.Write(&head)
	whole := r.Method + " " + r.RequestURI + "\n" + head.String() + "\n" + string(body)
	payment := r.Header.Get("Payment-Signature") + r.Header.Get("X-Payment")

	s.mu.Lock()
	reply := s.choose(r.URL.Path, payment != "")
	for _, exception := range reply.Unless {
		if regexp.MustCompile(exception.When).MatchString(whole) {
			reply = exception
		}
	}
	path := r.URL.EscapedPath()
	text := func(value json.RawMessage) (filled string, isObject bool) {
		filled = s.fill(string(value), path[strings.LastIndex(path, "/")+1:])
		isObject = json.Unmarshal([]byte(filled), &filled) != nil
		return filled, isObject
	}
	for name, value := range reply.Headers {
		filled, isObject := text(value)
		if isObject {
			filled = base64.StdEncoding.EncodeToString([]byte(strings.Join(strings.Fields(filled), " ")))
		}
		w.Header().Set(name, filled)
	}
	answer, _ := text(reply.Body)
	s.mu.Unlock()

	if reply.Charges {
		if err := s.charge(payment, reply.Refunds); err != nil {
			s.t.Errorf("%s could not charge: %v", s.Name, err)
		}
	}
	w.WriteHeader(reply.Status)
	_, _ = w.Write(append(reply.BodyBase64, answer...))
	if reply.StaysOpen {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

func (s *scriptedSeller) choose(path string, paid bool) scriptedReply {
	var here []scriptedReply
	for _, reply := range s.Paid.Then {
		if reply.Path == path {
			here = append(here, reply)
		}
	}
	switch {
	case len(here) > 0:
		s.visits[path]++
		return here[min(s.visits[path], len(here))-1]
	case !paid:
		s.quotes++
		replies := append([]scriptedReply{s.Unpaid}, s.Unpaid.Then...)
		return replies[min(s.quotes, len(replies))-1]
	}
	s.payments++
	if s.payments == 1 && s.Paid.First != nil {
		return *s.Paid.First
	}
	return s.Paid
}

func (s *scriptedSeller) charge(header, refund string) error {
	var payment wire.Payment
	text, _ := base64.StdEncoding.DecodeString(header)
	if err := json.Unmarshal(text, &payment); err != nil {
		return err
	}
	auth, _ := payment.Authorization()
	if _, err := s.chain.Settle(auth); err != nil || refund == "" {
		return err
	}
	amount, _ := new(big.Int).SetString(refund, 10)
	back, err := s.payee.Authorize(auth.From, amount, s.chain.NextTime().Add(time.Hour))
	if err == nil {
		_, err = s.chain.Settle(back)
	}
	return err
}
