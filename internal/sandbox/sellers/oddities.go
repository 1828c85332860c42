package sellers

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"time"

	"github.com/andybalholm/brotli"
)

// Oddities returns sellers that a buyer should cope with and not blame.
func Oddities() []Seller {
	return completed(
		// These two compress whether or not the buyer asked for it.
		onPaid("gzip", charged(compressed("gzip", gzip.NewWriter))),
		onPaid("brotli", charged(compressed("br", brotli.NewWriter))),
		Seller{Name: "binary", Product: Product{Path: "/tile", MimeType: "image/png", Answer: tile}},
		Seller{
			Name:      "event-stream",
			Product:   Product{Path: "/events", MimeType: "text/event-stream", Answer: events},
			Behaviour: Behaviour{Paid: charged(stream)},
		},
		onPaid("polls", charged(func(c *Call) { c.Point(http.StatusAccepted, c.Link(readyOnSecondPoll)) })),
		onPaid("redirects-home", charged(func(c *Call) { c.Point(http.StatusSeeOther, c.Link((*Call).Deliver)) })),
		Seller{Name: "needs-input", Product: WordCount.Taking(Param{Name: "text", Required: true})},
		Seller{Name: "template", Product: Ports},
		onUnpaid("rate-limits", slowDown),
		onPaid("rate-limits-payment", slowDown),
		onPaid("echoes-example", charged(func(c *Call) { c.Respond(http.StatusOK, jsonType, c.Seller.Example) })),
	)
}

func compressed[W io.WriteCloser](encoding string, open func(io.Writer) W) func(*Call) {
	return func(c *Call) {
		var body bytes.Buffer // writing to it cannot fail
		w := open(&body)
		_, _ = w.Write(c.Goods())
		_ = w.Close()
		c.Header().Set("Content-Encoding", encoding)
		c.Respond(http.StatusOK, c.Seller.MimeType, body.Bytes())
	}
}

func tile(_ Input, now time.Time) []byte {
	picture := image.NewGray(image.Rect(0, 0, 8, 8))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(reading(fmt.Sprint(i), now, 256))
	}
	var body bytes.Buffer
	_ = png.Encode(&body, picture) // a picture of this size always encodes
	return body.Bytes()
}

func events(_ Input, now time.Time) (body []byte) {
	for _, city := range []string{"Tromsø", "Kraków", "東京"} {
		body = fmt.Appendf(body, "event: weather\ndata: %s\n\n", Weather.Answer(Input{"city": city}, now))
	}
	return body
}

// stream sends each event as a chunk of its own, then ends.
func stream(c *Call) {
	c.Respond(http.StatusOK, c.Seller.MimeType, nil)
	for event := range bytes.SplitAfterSeq(c.Goods(), []byte("\n\n")) {
		if _, err := c.w.Write(event); err != nil || http.NewResponseController(c.w).Flush() != nil {
			return
		}
	}
}

func readyOnSecondPoll(c *Call) {
	if c.N < 2 {
		stillWorking(c)
		return
	}
	c.Deliver()
}

// RetryAfter is how long the sellers that answer 429 ask to be left alone.
const RetryAfter = 2 * time.Minute

func slowDown(c *Call) {
	c.Header().Set("Retry-After", fmt.Sprint(RetryAfter.Seconds()))
	c.Fail(http.StatusTooManyRequests, "slow down")
}
