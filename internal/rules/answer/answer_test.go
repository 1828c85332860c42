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
