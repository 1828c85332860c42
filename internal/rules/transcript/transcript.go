// Package transcript reads the stored form of a response: an HTTP/1.1 message
// whose body has its transfer framing removed and runs to the end.
package transcript

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// Limits, set well above what sellers really send.
const (
	MaxHeadBytes = 256 << 10
	// MaxBodyBytes applies both before and after decompression.
	MaxBodyBytes = 16 << 20
	// MaxUnpaidBodyBytes is the same for the reply to an unpaid request, which anyone can have us make.
	MaxUnpaidBodyBytes = 256 << 10
	maxEncodings       = 3
)

// ErrTooLarge means that a head or a body is past its limit.
var ErrTooLarge = errors.New("past the size limit")

var (
	statusLine = regexp.MustCompile(`^HTTP/1\.[01] +([1-9][0-9][0-9])(?: |$)`)
	endOfHead  = regexp.MustCompile(`\n\r?\n`)
)

// Response is a stored response.
type Response struct {
	Status int
	Header http.Header
	// Body is as the seller encoded it.
	Body []byte
}

// ParseResponse splits a stored response.
func ParseResponse(stored []byte) (Response, error) {
	end := endOfHead.FindIndex(stored[:min(len(stored), MaxHeadBytes)])
	if end == nil {
		return Response{}, errors.New("the response has no end to its headers")
	}
	head := textproto.NewReader(bufio.NewReader(bytes.NewReader(stored[:end[1]])))
	line, _ := head.ReadLine()
	match := statusLine.FindStringSubmatch(line)
	if match == nil {
		return Response{}, errors.New("the response does not start with an HTTP/1.x status line")
	}
	header, err := head.ReadMIMEHeader()
	if err != nil {
		return Response{}, fmt.Errorf("the response's headers: %w", err)
	}
	status, _ := strconv.Atoi(match[1])
	return Response{status, http.Header(header), stored[end[1]:]}, nil
}

// MediaType is the Content-Type in lower case, without parameters.
func (r Response) MediaType() string {
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// Decoded undoes the Content-Encoding. With an error, it returns what could be
// read before it.
func (r Response) Decoded() ([]byte, error) { return r.DecodedUpTo(MaxBodyBytes) }

// DecodedUpTo is Decoded with a limit of its own.
func (r Response) DecodedUpTo(limit int) ([]byte, error) {
	encodings := strings.Split(strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")), ",")
	if len(encodings) > maxEncodings {
		return nil, fmt.Errorf("more than %d content encodings: %w", maxEncodings, ErrTooLarge)
	}
	body := r.Body
	for _, encoding := range slices.Backward(encodings) {
		reader, err := decoder(strings.TrimSpace(encoding), body)
		if err != nil {
			return nil, err
		}
		if reader == nil {
			continue
		}
		body, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
		reader.Close()
		if len(body) > limit {
			return body[:limit], ErrTooLarge
		}
		if err != nil {
			return body, err
		}
	}
	return body, nil
}

// decoder returns nil for an encoding that it does not know. Buyers' clients
// pass such a body on as it is, and some servers write "utf-8" or "none" there.
func decoder(encoding string, body []byte) (io.ReadCloser, error) {
	if len(body) == 0 {
		return nil, nil
	}
	source := bytes.NewReader(body)
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(source)
	case "br":
		return io.NopCloser(brotli.NewReader(source)), nil
	case "deflate":
		// Servers send it both with and without the zlib wrapper.
		if body[0]&0x0f != 8 {
			return flate.NewReader(source), nil
		}
		return zlib.NewReader(source)
	case "zstd":
		reader, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxBodyBytes))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	}
	return nil, nil
}
