package jobs

import "github.com/riverqueue/river"

// noticeAttempts spans about eleven hours, at River's pauses.
const noticeAttempts = 12

// Notify posts one signed notice to a watcher.
type Notify struct {
	WatcherID string `json:"watcher_id"`
	// Notice is the document as it is sent. As JSON, jsonb would reorder it.
	Notice []byte `json:"notice"`
}

// Kind implements river.JobArgs.
func (Notify) Kind() string { return "notify" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (Notify) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: OutboundQueue, MaxAttempts: noticeAttempts}
}
