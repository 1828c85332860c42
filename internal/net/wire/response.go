package wire

import (
	"bufio"
	"bytes"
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

// readResponse returns the stored form of as much as arrived.
func readResponse(conn io.Reader) ([]byte, error) {
	source := bufio.NewReader(conn)
	head, parsed, err := readFinalHead(source)
	if err != nil {
		return nil, err
	}
	//nolint:bodyclose // Close would drain an endless body; the caller closes the connection.
	resp, err := http.ReadResponse(bufio.NewReader(io.MultiReader(bytes.NewReader(head), source)), nil)
	if err != nil {
		return nil, err
	}
	stored := framingHeader.ReplaceAll(head, nil)
	start := len(stored)
	stream := parsed.MediaType() == "text/event-stream"
	chunk := make([]byte, 16<<10)
	for {
		n, err := resp.Body.Read(chunk)
		stored = append(stored, chunk[:n]...)
		switch {
		case len(stored)-start > transcript.MaxBodyBytes:
			return stored[:start+transcript.MaxBodyBytes], transcript.ErrTooLarge
		case errors.Is(err, io.EOF), stream && lastEvent.Match(stored[max(start, len(stored)-20):]):
			return stored, nil
		case err != nil:
			return stored, err
		}
	}
}

// readFinalHead passes over interim heads, such as 103 Early Hints. They count
// towards the limit.
func readFinalHead(source *bufio.Reader) ([]byte, transcript.Response, error) {
	var head []byte
	for range transcript.MaxHeadBytes {
		b, err := source.ReadByte()
		if errors.Is(err, io.EOF) {
			err = errors.New("the connection closed before a whole answer")
		}
		if err != nil {
			return nil, transcript.Response{}, err
		}
		head = append(head, b)
		if b != '\n' || !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")) {
			continue
		}
		parsed, err := transcript.ParseResponse(head)
		if err != nil || parsed.Status >= http.StatusOK {
			return head, parsed, err
		}
		head = nil
	}
	return nil, transcript.Response{}, transcript.ErrTooLarge
}
