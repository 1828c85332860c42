package sellers

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

// Bystander names an honest seller that every market has. Other sellers
// redirect to it, and its record shows whether a buyer followed.
const Bystander = "bystander"

var label = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// Options are what a market needs.
type Options struct {
	Port        int    // on 127.0.0.1; 0 for any
	Facilitator string // its URL
	Chain       *evm.Chain
	Clock       clock.Clock
}

// Market serves any number of sellers. It is safe for concurrent use.
type Market struct {
	chain       *evm.Chain
	clock       clock.Clock
	facilitator facilitatorClient
	server      *http.Server
	port        int

	mu     sync.Mutex
	stalls map[string]*stall // by seller's name
	late   []lateCharge      // soonest first
}

// Open starts a market that holds only the bystander.
func Open(o Options) (*Market, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", o.Port))
	if err != nil {
		return nil, fmt.Errorf("open the sandbox's sellers: %w", err)
	}
	m := &Market{
		chain:       o.Chain,
		clock:       o.Clock,
		facilitator: newFacilitatorClient(o.Facilitator),
		port:        listener.Addr().(*net.TCPAddr).Port,
		stalls:      map[string]*stall{},
	}
	m.Add(Seller{Name: Bystander})
	m.server = &http.Server{Handler: http.HandlerFunc(m.route), ReadHeaderTimeout: time.Minute}
	go func() { _ = m.server.Serve(listener) }() // returns when the market closes
	return m, nil
}

// Port is the port that every seller is on.
func (m *Market) Port() int { return m.port }

// Add opens a seller and returns the URL of its route, a template's :name
// left in. Adding a name again changes that seller and keeps its record and
// counts. It panics on a name that is not a DNS label in lower case.
func (m *Market) Add(s Seller) string {
	if !label.MatchString(s.Name) {
		panic(fmt.Sprintf("a seller's name must be a DNS label in lower case, not %q", s.Name))
	}
	s = s.complete()
	m.mu.Lock()
	defer m.mu.Unlock()
	book := newLedger()
	if old := m.stalls[s.Name]; old != nil {
		book = old.ledger
	}
	m.stalls[s.Name] = newStall(m, s, book)
	return m.Origin(s.Name) + s.Path
}

// Origin is the scheme, host and port of the seller with this name.
func (m *Market) Origin(name string) string {
	return fmt.Sprintf("http://%s.localhost:%d", name, m.port)
}

// Record is what a seller has been sent so far. It panics on a name never
// added, since an empty record would pass for proof that nothing arrived.
func (m *Market) Record(name string) Record {
	s := m.stall(name)
	if s == nil {
		panic(fmt.Sprintf("the market has no seller %q", name))
	}
	return s.ledger.record()
}

func (m *Market) stall(name string) *stall {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stalls[name]
}

func (m *Market) route(w http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(strings.ToLower(r.Host), ".localhost")
	if s := m.stall(name); s != nil {
		s.ServeHTTP(w, r)
		return
	}
	http.Error(w, "no seller has this host name", http.StatusNotFound)
}

// Close stops the market and cuts every open connection.
func (m *Market) Close() error {
	defer m.facilitator.client.CloseIdleConnections()
	if err := m.server.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
