package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"

	"github.com/teppi/teppi/internal/rules/transcript"
)

var (
	// The stored body has no framing, so the header that announces it goes too, with
	// any lines that it is folded onto.
	framingHeader = regexp.MustCompile(`(?im)^transfer-encoding:.*\n(?:[ \t].*\n)*`)
	// Streams in the style of LLM hosts end with this event, and may stay open.
	lastEvent = regexp.MustCompile(`data: ?\[DONE\]\r?\n\r?\n$`)
)

// lastEventBytes is enough of a body's end to hold lastEvent.
const lastEventBytes = 20

// arrival is the stored form of as much of an answer as has arrived.
type arrival struct {
	spool
	unpaid bool
	// encoded and stream say whether it has a Content-Encoding, and whether it is an event stream.
	encoded, stream bool
}

func newArrival(ctx context.Context, unpaid bool) *arrival {
	a := &arrival{unpaid: unpaid}
	if l := leaseOf(ctx); l != nil {
		a.dirs = l.dirs
	}
	return a
}

func (a *arrival) bodyLimit() int {
	if a.unpaid {
		return transcript.MaxUnpaidBodyBytes
	}
	return transcript.MaxBodyBytes
}

func (a *arrival) read(conn io.Reader) error {
	body, err := a.readHead(bufio.NewReader(conn))
	if err != nil {
		return err
	}
	chunk := make([]byte, 8<<10)
	var end []byte
	for left := a.bodyLimit(); ; {
		n, err := body.Read(chunk)
		a.add(chunk[:min(n, left)])
		left -= n
		end = append(end[max(0, len(end)-lastEventBytes):], chunk[max(0, n-lastEventBytes):n]...)
		switch {
		case left < 0:
			return transcript.ErrTooLarge
		case errors.Is(err, io.EOF), a.stream && lastEvent.Match(end):
			return nil
		case err != nil:
			return err
		}
	}
}

// readHead stores the head, and returns the part of the body that is wanted.
func (a *arrival) readHead(source *bufio.Reader) (io.Reader, error) {
	head, parsed, err := readFinalHead(source, a.dirs)
	if err != nil {
		return nil, err
	}
	//nolint:bodyclose // Close would drain an endless body; the caller closes the connection.
	resp, err := http.ReadResponse(bufio.NewReader(io.MultiReader(bytes.NewReader(head), source)), nil)
	if err != nil {
		return nil, err
	}
	// The body refers to the response, which would keep a large head in memory while the seller stalls.
	*resp = http.Response{Body: resp.Body}
	a.add(framingHeader.ReplaceAll(head, nil))
	a.encoded = len(parsed.Header.Values("Content-Encoding")) > 0
	a.stream = parsed.MediaType() == "text/event-stream"
	if a.unpaid && parsed.Status/100 == 3 {
		return http.NoBody, nil
	}
	return resp.Body, nil
}

// readFinalHead passes over interim heads, such as 103 Early Hints. They count
// towards the limit.
func readFinalHead(source *bufio.Reader, dirs []string) ([]byte, transcript.Response, error) {
	for left := transcript.MaxHeadBytes; ; {
		head, err := readOneHead(source, left, dirs)
		if err != nil {
			return nil, transcript.Response{}, err
		}
		parsed, err := transcript.ParseResponse(head)
		if err != nil || parsed.Status >= http.StatusOK {
			return head, parsed, err
		}
		left -= len(head)
	}
}

func readOneHead(source *bufio.Reader, limit int, dirs []string) ([]byte, error) {
	head := spool{dirs: dirs}
	defer head.close()
	var end [3]byte
	for range limit {
		b, err := source.ReadByte()
		if errors.Is(err, io.EOF) {
			err = errors.New("the connection closed before a whole answer")
		}
		if err != nil {
			return nil, err
		}
		end = [3]byte{end[1], end[2], b}
		head.add(end[2:])
		if string(end[:]) == "\n\r\n" || string(end[1:]) == "\n\n" {
			return head.bytes()
		}
	}
	return nil, transcript.ErrTooLarge
}
