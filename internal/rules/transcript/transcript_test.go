package transcript

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

var packers = map[string]func(io.Writer) io.WriteCloser{
	"gzip":     func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	"br":       func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 1) },
	"deflate":  func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
	" Deflate": func(w io.Writer) io.WriteCloser { z, _ := flate.NewWriter(w, 1); return z },
	"zstd":     func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
}

func stored(encoding string, body []byte) []byte {
	out := bytes.NewBufferString("HTTP/1.1 200 OK\r\nContent-Encoding: " + encoding + "\r\n\r\n")
	w := packers[encoding](out)
	_, _ = w.Write(body)
	w.Close()
	return out.Bytes()
}

func TestDecoded(t *testing.T) {
	for encoding := range packers {
		t.Run(encoding, func(t *testing.T) {
			r, err := ParseResponse(stored(encoding, []byte("tide\r\n\r\ntable")))
			if body, decodeErr := r.Decoded(); err != nil || decodeErr != nil || string(body) != "tide\r\n\r\ntable" {
				t.Errorf("got %q, %v, %v", body, err, decodeErr)
			}
			r, _ = ParseResponse(stored(encoding, make([]byte, MaxBodyBytes+1)))
			if _, err := r.Decoded(); !errors.Is(err, ErrTooLarge) {
				t.Errorf("one byte past the limit: %v", err)
			}
		})
	}
}

func FuzzParseResponse(f *testing.F) {
	for encoding := range packers {
		f.Add(stored(encoding, []byte(`{"a":1}`)))
	}
	f.Add([]byte("HTTP/1.0 402\nA: b\n c\n\nbody"))
	f.Add([]byte("HTTP/1.1 200 OK\r\nContent-Encoding: gzip, br\r\n\r\n\x1f\x8b"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := ParseResponse(data)
		if err != nil {
			return
		}
		if r.Status < 100 || r.Status > 999 || !bytes.HasSuffix(data, r.Body) {
			t.Errorf("status %d, body %q", r.Status, r.Body)
		}
		if body, _ := r.Decoded(); len(body) > max(len(data), MaxBodyBytes) {
			t.Errorf("decoded to %d bytes", len(body))
		}
	})
}
