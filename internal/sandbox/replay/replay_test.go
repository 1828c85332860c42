package replay

import (
	"testing"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestResumeFreesEveryUnfinishedJob(t *testing.T) {
	db := pgtest.New(t)
	queue, err := river.NewClient(riverpgxv5.New(db), &river.Config{})
	if err != nil {
		t.Fatal(err)
	}
	const overAPage = 101
	pgtest.Exec(t, db, `
		INSERT INTO river_job (kind, args, max_attempts, state) SELECT 'probe', '{}', 1, state
		FROM unnest('{running,retryable,scheduled}'::river_job_state[]) state, generate_series(1, $1)`, overAPage)
	if err := Resume(t.Context(), queue, db); err != nil {
		t.Fatal(err)
	}
	if got, want := pgtest.Value[int](t, db, `SELECT count(*) FROM river_job WHERE state = 'available'`), 2*overAPage; got != want {
		t.Errorf("%d jobs are available, want %d", got, want)
	}
}
