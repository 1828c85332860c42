package answer_test

import (
	"testing"

	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/transcript"
)

func read(t *testing.T, mediaType, body string) (answer.Output, error) {
	t.Helper()
	reply, err := transcript.ParseResponse([]byte("HTTP/1.1 200 OK\r\nContent-Type: " + mediaType + "\r\n\r\n" + body))
	if err != nil {
		t.Fatal(err)
	}
	return answer.Read(reply, false)
}

func TestWellFormed(t *testing.T) {
	for _, tt := range []struct {
		mediaType, body string
		want            bool
	}{
		{"application/json; charset=utf-8", "\ufeff{}", true},
		{"application/problem+json", `{"cut":`, false},
		{"application/json", " \n", false},
		{"application/x-ndjson", "{}\n\n[1]\n", true},
		{"application/x-ndjson", "{}\nnot\n", false},
		{"image/svg+xml", `<?xml version="1.0" encoding="latin1"?><svg>&nbsp;</svg>`, true},
		{"text/xml", "<open>", false},
		{"image/png", "\x89PNG\r\n\x1a\n", true},
		{"image/png", "<html>sorry</html>", false},
		{"text/event-stream", ": keep-alive\n\ndata: [DONE]\n\n", false},
		{"text/event-stream", "data: one\r\n\r\ndata: two", true},
		{"application/octet-stream", "\x00\xff", true},
	} {
		if _, err := read(t, tt.mediaType, tt.body); (err == nil) != tt.want {
			t.Errorf("%s %q: %v", tt.mediaType, tt.body, err)
		}
	}
}

func TestOnlyABareErrorIsAnErrorEnvelope(t *testing.T) {
	for body, want := range map[string]bool{
		`{"error":"quota exceeded"}`:                      true,
		`{"success":false,"message":"no","data":null}`:    true,
		`{"Status":"ERROR","request_id":"7"}`:             true,
		`{"jsonrpc":"2.0","id":1,"error":{"code":-1}}`:    true,
		`{"error":null,"message":"done"}`:                 false,
		`{"errors":[],"status":"ok"}`:                     false,
		`{"valid":false,"error":"bad checksum"}`:          false,
		`{"success":false,"gas_used":21000,"reason":"x"}`: false,
		`["error"]`: false,
	} {
		if out, _ := read(t, "application/json", body); out.IsError() != want {
			t.Errorf("%s: want %t", body, want)
		}
	}
	if out, _ := read(t, "text/event-stream", "data: a\n\nevent: error\ndata: overloaded\n\n"); !out.IsError() {
		t.Error("a stream that ends in an error event passed")
	}
}

func TestAssertions(t *testing.T) {
	out, _ := read(t, "application/json", `{"a/b":[1.0,{"city":"Z\u00fcrich"}],"none":null}`)
	for _, tt := range []struct {
		pointer, equals, contains string
		want                      bool
	}{
		{"/a~1b/0", "1", "", true},
		{"/a~1b/0", `"1"`, "", false},
		{"/a~1b/1/city", "", "ürich", true},
		{"/a~1b/2", "", "", false},
		{"/none", "null", "", true},
		{"/missing", "", "", false},
		{"", "", "none", true},
	} {
		var equals []byte
		if tt.equals != "" {
			equals = []byte(tt.equals)
		}
		if out.Meets(tt.pointer, equals, tt.contains) != tt.want {
			t.Errorf("%+v", tt)
		}
	}
}

func TestJobStatus(t *testing.T) {
	out, _ := read(t, "application/json", `{"state":"IN_PROGRESS","statusUrl":"/jobs/7"}`)
	if !out.Pending() || out.PollURL() != "/jobs/7" {
		t.Errorf("pending %t at %q", out.Pending(), out.PollURL())
	}
	if out, _ := read(t, "application/json", `{"status":"completed"}`); out.Pending() {
		t.Error("a completed job is pending")
	}
}
