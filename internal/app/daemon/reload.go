package daemon

import (
	"bytes"
	"context"
	"os"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/health"
)

const (
	// The file is polled, which works however it is replaced, linked or mounted.
	readSettingsEvery = time.Second
	// steadyReads is how many reads in a row must agree, so that a file which is being saved is left alone.
	steadyReads = 3

	badSettings   = "settings"
	restartNeeded = "restart"
)

// FollowSettings reloads the settings file when it has changed, and at once on each signal, until the context ends.
func FollowSettings(ctx context.Context, in *install.Installation, signals <-chan os.Signal) {
	file := in.Config.File()
	r := reloader{in: in, file: file, written: file.First(), reads: steadyReads}
	ticker := time.NewTicker(readSettingsEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			r.read()
			r.apply()
		case <-ticker.C:
			if r.read() == steadyReads {
				r.apply()
			}
		}
	}
}

type reloader struct {
	in   *install.Installation
	file *config.File
	// written and failure are what the last read gave, and reads is how many in a row gave it.
	written []byte
	failure error
	reads   int
}

func (r *reloader) read() int {
	written, failure := r.file.Read()
	if !bytes.Equal(written, r.written) || (failure == nil) != (r.failure == nil) {
		r.reads = 0
	}
	r.written, r.failure = written, failure
	r.reads++
	return r.reads
}

func (r *reloader) apply() {
	r.reads = steadyReads
	var changed, needRestart []string
	err := r.failure
	if err == nil {
		changed, needRestart, err = r.file.Reload(r.written)
	}
	if len(needRestart) > 0 {
		r.in.Health.Raise(health.Problem{
			Name: restartNeeded, Says: "These settings have changed, and need a restart: " + strings.Join(needRestart, ", ") + ".",
			Fix: "Restart `teppi serve`, or change them back.",
		})
	} else if err == nil {
		r.in.Health.Clear(restartNeeded)
	}
	if err != nil {
		r.in.Health.Raise(health.Problem{
			Name: badSettings, Says: "The settings were not reloaded, so the earlier ones still apply: " + err.Error() + ".",
			Fix: "Correct " + r.file.Path + ". Teppi reads it again within ten seconds.",
		})
		return
	}
	r.in.Health.Clear(badSettings)
	r.in.Log.Info("reloaded the settings", "changed", strings.Join(changed, ","))
}
