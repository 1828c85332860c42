package standalone

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/scorecard/verify"
)

// memory is the file that holds an origin's last checkpoint.
type memory string

func memoryOf(origin, dir string) (memory, error) {
	if dir == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return "", fmt.Errorf("no folder to remember checkpoints in, so give --state-dir: %w", err)
		}
		dir = filepath.Join(config, "teppi", "checkpoints")
	}
	return memory(filepath.Join(dir, url.QueryEscape(origin))), nil
}

// cacheDir is the folder beside it, for what --all has downloaded.
func (m memory) cacheDir() string { return string(m) + ".cache" }

func (m memory) read() (string, error) {
	data, err := os.ReadFile(string(m))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if _, _, err := logdoc.Parse(data); err != nil {
		return "", fmt.Errorf("%s is %w; --forget replaces it", m, err)
	}
	return string(data), nil
}

// update remembers the new checkpoint. A checkpoint that contradicts it is kept beside it,
// since the two signatures together prove the rewriting to anyone.
func (m memory) update(cmd *cobra.Command, r verify.Report, remembered string) error {
	history := r.Checks[slices.IndexFunc(r.Checks, func(c verify.Check) bool { return c.Name == "history" })]
	if history.Result == verify.Same {
		return durable.Replace(string(m), []byte(r.Checkpoint))
	}
	if !r.Rewritten {
		return nil
	}
	conflict := string(m) + ".conflict-" + digest.Of([]byte(r.Checkpoint))[len("sha256:"):][:12]
	beforeErr := durable.Replace(conflict+".before", []byte(remembered))
	afterErr := durable.Replace(conflict+".after", []byte(r.Checkpoint))
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	cli.Progress(cmd, "The log's old and new checkpoints are saved as proof, in %s.before and .after. --forget accepts the new one.", conflict)
	return nil
}
