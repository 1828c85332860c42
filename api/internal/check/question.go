package check

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/scorecard"
)

// maxURLBytes leaves room for a query too long to be part of an endpoint.
const maxURLBytes = 16 << 10

var (
	payeeForm = regexp.MustCompile(`^[!-~]{0,128}$`)
	// A network that we do not know is no error: a client passes on whatever the seller named.
	networkForm = regexp.MustCompile(`^([\w-]{1,64}(:[\w-]{1,64})?)?$`)
)

// question is a scorecard.Question that has been read.
type question struct {
	scorecard.Question
	// route is the address without its query, and whole has the query if an endpoint could.
	route, whole capability.Address
	anyMethod    bool
	// network is the CAIP-2 id of Network, if that is a short name that we know.
	network string
}

func parse(asked scorecard.Question) (q question, err error) {
	switch {
	case len(asked.URL) > maxURLBytes:
		return q, fmt.Errorf("url: it is longer than %d bytes", maxURLBytes)
	case !utf8.ValidString(asked.URL):
		return q, errors.New("url: it is not UTF-8")
	case !payeeForm.MatchString(asked.PayTo):
		return q, fmt.Errorf("pay_to: %.60q is not an address", asked.PayTo)
	case !networkForm.MatchString(asked.Network):
		return q, fmt.Errorf("network: %.60q is neither a CAIP-2 id, such as eip155:8453, nor a short name, such as base", asked.Network)
	}
	q.Question = asked
	builtIn, _ := rails.Find(asked.Network)
	q.network = cmp.Or(builtIn.Network, asked.Network)
	q.Method = strings.ToUpper(strings.TrimSpace(asked.Method))
	q.anyMethod = q.Method == ""
	method := q.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	bare := asked.URL
	if i := strings.IndexAny(bare, "?#"); i >= 0 {
		bare = bare[:i]
	}
	if q.route, err = capability.Parse(method, bare); err != nil {
		return q, err
	}
	q.whole = q.route
	if bare == asked.URL {
		return q, nil
	}
	if q.whole, err = capability.Parse(method, asked.URL); err != nil {
		// No endpoint has such a query, and none has an empty one.
		q.whole = capability.Address{Method: q.route.Method, URL: q.route.URL + "?"}
	}
	return q, nil
}
