package dial

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"
)

type answers string

func (a answers) LookupNetIP(context.Context, string, string) (ips []netip.Addr, _ error) {
	for ip := range strings.FieldsSeq(string(a)) {
		ips = append(ips, netip.MustParseAddr(ip))
	}
	return ips, nil
}

var errNotDialled = errors.New("this test opens no connection")

func recording(dns, allow string, dialled *[]string) *Guard {
	g := &Guard{Resolver: answers(dns), Connect: func(_ context.Context, _, address string) (net.Conn, error) {
		*dialled = append(*dialled, address)
		return nil, errNotDialled
	}}
	if allow != "" {
		g.Allow = []netip.Prefix{netip.MustParsePrefix(allow)}
	}
	return g
}

func TestGuard(t *testing.T) {
	tests := []struct{ name, host, dns, allow, want string }{
		{"public", "a.example", "93.184.216.34", "", "93.184.216.34:443"},
		{"loopback", "a.example", "127.0.0.1 ::1", "", ""},
		{"private", "a.example", "10.1.2.3 172.16.0.1 192.168.1.1 fd00::1", "", ""},
		{"link-local", "a.example", "169.254.1.1 fe80::1", "", ""},
		{"carrier-grade and unspecified", "a.example", "100.64.0.1 0.0.0.0 ::", "", ""},
		{"IPv4 inside IPv6", "a.example", "::ffff:10.0.0.1 64:ff9b::a00:1", "", ""},
		{"only the public one of a mix", "a.example", "10.0.0.1 93.184.216.34", "", "93.184.216.34:443"},
		{"IPv4 first", "a.example", "2606:2800::1 93.184.216.34", "", "93.184.216.34:443 [2606:2800::1]:443"},
		{"literal", "10.0.0.1", "93.184.216.34", "", ""},
		{"localhost whatever DNS says", "shop.localhost", "93.184.216.34", "", ""},
		{"allowed", "shop.localhost", "", "127.0.0.0/8", "127.0.0.1:443"},
		{"allowing one range opens no other", "a.example", "10.0.0.1", "127.0.0.0/8", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var dialled []string
			_, err := recording(tt.dns, tt.allow, &dialled).DialContext(t.Context(), "tcp", tt.host+":443")
			if got := strings.Join(dialled, " "); got != tt.want {
				t.Errorf("dialled %q, want %q", got, tt.want)
			}
			if errors.Is(err, ErrRefused) != (tt.want == "") {
				t.Errorf("error: %v", err)
			}
		})
	}
}

func TestClientIsGuarded(t *testing.T) {
	var dialled []string
	resp, err := recording("10.0.0.1", "", &dialled).Client(time.Minute).Get("http://a.example/")
	if err == nil {
		resp.Body.Close()
	}
	if !errors.Is(err, ErrRefused) || len(dialled) > 0 {
		t.Errorf("got %v after dialling %v", err, dialled)
	}
}
