package wire_test

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/transcript"
)

var (
	paid   = wire.Request{Method: "GET", URL: anywhere}
	unpaid = wire.Request{Method: "GET", URL: anywhere, Unpaid: true}
	// large has a head and a body that both go to disk.
	large = "HTTP/1.1 402 No\r\nX-Long: " + strings.Repeat("h", 40_000) + "\r\n\r\n" + strings.Repeat("0123456789", 20_000)
)

func TestWhatIsKeptOfAnUnpaidReply(t *testing.T) {
	const moved, terms = "HTTP/1.1 302 Found\r\nLocation: /b\r\n\r\n", "HTTP/1.1 402 No\r\n\r\n"
	got := answering(io.MultiReader(strings.NewReader(moved), endless('a'))).Do(t.Context(), unpaid, time.Minute)
	if string(got.Response) != moved || got.Ending != transcript.Complete {
		t.Errorf("a redirect: %s after %d bytes", got.Ending, len(got.Response))
	}
	got = answering(io.MultiReader(strings.NewReader(terms), endless('a'))).Do(t.Context(), unpaid, time.Minute)
	if len(got.Response) != len(terms)+transcript.MaxUnpaidBodyBytes || got.Ending != transcript.TooLarge {
		t.Errorf("an endless 402: %s after %d bytes", got.Ending, len(got.Response))
	}
}

func TestWaitingForMemoryIsNotTheSellersTime(t *testing.T) {
	dir := t.TempDir()
	memory := wire.NewMemory(1<<20, dir)
	first, release := memory.Lease(t.Context(), func(*wire.Result) { t.Error("the first answer had to wait") })
	answering(strings.NewReader(large)).Do(first, paid, time.Minute)

	small, releaseSmall := memory.Lease(t.Context(), func(*wire.Result) { t.Error("a small answer had to wait") })
	answering(strings.NewReader("HTTP/1.1 200 OK\r\n\r\nhi")).Do(small, paid, time.Minute)
	releaseSmall()

	var beforeWait wire.Result
	second, releaseSecond := memory.Lease(t.Context(), func(r *wire.Result) {
		beforeWait = *r
		go release()
	})
	defer releaseSecond()
	got := answering(strings.NewReader(large)).Do(second, paid, time.Minute)
	if string(got.Response) != large || beforeWait.Ending != transcript.Complete || got.Elapsed != beforeWait.Elapsed {
		t.Errorf("%d bytes in %s; before the wait it was %+v", len(got.Response), got.Elapsed, beforeWait)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("files left: %v, %v", left, err)
	}
}

func TestAnUnpaidReplyWithNoMemoryIsOurFailure(t *testing.T) {
	memory := wire.NewMemory(1<<20, t.TempDir())
	ask := func() (wire.Result, func()) {
		ctx, release := memory.Lease(t.Context(), nil)
		return answering(strings.NewReader(large)).Do(ctx, unpaid, time.Minute), release
	}
	_, release := ask()
	if got, _ := ask(); got.Ending != transcript.OurFailure || got.Response != nil {
		t.Errorf("with no memory: %s after %d bytes", got.Ending, len(got.Response))
	}
	release()
	if got, _ := ask(); got.Ending != transcript.Complete || string(got.Response) != large {
		t.Errorf("afterwards: %s after %d bytes", got.Ending, len(got.Response))
	}
}

func TestAPaidAnswerIsKeptWithNoDisk(t *testing.T) {
	missing := t.TempDir() + "/missing"
	t.Setenv("TMPDIR", missing)
	ctx, release := wire.NewMemory(1<<20, missing).Lease(t.Context(), nil)
	defer release()
	if got := answering(strings.NewReader(large)).Do(ctx, paid, time.Minute); string(got.Response) != large {
		t.Errorf("%s after %d bytes: %v", got.Ending, len(got.Response), got.Err)
	}
}
