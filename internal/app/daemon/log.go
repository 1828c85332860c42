package daemon

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/teppi/teppi/internal/db/jobs"
)

// warningsOnly keeps River's routine reports out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

// failures logs each failed job with its probe, if it has one. Other arguments
// are left out, since a listing's URL may hold a key.
type failures struct{ log *slog.Logger }

func (f failures) HandleError(_ context.Context, job *rivertype.JobRow, err error) *river.ErrorHandlerResult {
	log := f.log
	if probe := (jobs.Probe{}); json.Unmarshal(job.EncodedArgs, &probe) == nil && probe.ProbeID != "" {
		log = log.With("probe", probe.ProbeID)
	}
	log.Warn("a job failed", "kind", job.Kind, "attempt", job.Attempt, "error", err)
	return nil
}

// HandlePanic adds nothing, as River logs a panic itself.
func (failures) HandlePanic(context.Context, *rivertype.JobRow, any, string) *river.ErrorHandlerResult {
	return nil
}
