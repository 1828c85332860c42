package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/teppi/teppi/internal/base/config"
)

const (
	headerTimeout = 10 * time.Second
	readTimeout   = time.Minute
	idleTimeout   = 2 * time.Minute
	drainTimeout  = 10 * time.Second
	maxHeadBytes  = 64 << 10
	// Callers must not use up the memory or the descriptors that probes need.
	maxConnections = 10_000
)

// listen opens a port that Stop will close.
func (d *Daemon) listen(key, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: free the port, or change %s", err, key)
	}
	d.stops = append(d.stops, func() error { _ = listener.Close(); return nil })
	return listener, nil
}

func (d *Daemon) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeadBytes, ErrorLog: slog.NewLogLogger(d.in.Log.Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context { return d.in.Bucket.Context(context.Background()) },
	}
	go func() {
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			d.failed <- err
		}
	}()
	d.stops = append(d.stops, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		// A reader that outstays the drain is cut off, which loses nothing.
		_ = server.Shutdown(ctx)
		_ = server.Close()
		return nil
	})
}

func origin(c config.API, known string) string {
	return strings.TrimRight(cmp.Or(c.PublicURL, known, localURL(c.Listen)), "/")
}

// localURL is how this machine reaches a listener.
func localURL(address string) string {
	host, port, _ := net.SplitHostPort(address) // the config has been checked
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}
