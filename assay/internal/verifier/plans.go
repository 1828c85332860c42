package verifier

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/internal/base/text"
)

// ReadPlans reads a file of [[models]] tables. A suite's path is taken from the file's folder.
func ReadPlans(path string) ([]runner.Plan, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Models []runner.Plan `toml:"models"`
	}
	err = toml.NewDecoder(bytes.NewReader(text.TrimBOM(data))).DisallowUnknownFields().Decode(&file)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return nil, fmt.Errorf("%s has a key that is not known:\n%s", path, unknown.String())
	} else if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		return nil, fmt.Errorf("%s:\n%s", path, malformed.String())
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(file.Models) == 0 {
		return nil, fmt.Errorf("%s has no [[models]] table", path)
	}
	for i := range file.Models {
		plan := &file.Models[i]
		if plan.Suite != "" && !filepath.IsAbs(plan.Suite) {
			plan.Suite = filepath.Join(filepath.Dir(path), plan.Suite)
		}
		if err := plan.Check(); err != nil {
			return nil, fmt.Errorf("%s, model %d: %w", path, i+1, err)
		}
		if slices.ContainsFunc(file.Models[:i], func(p runner.Plan) bool { return p.Model == plan.Model }) {
			return nil, fmt.Errorf("%s names %s twice, and the registry keeps one grade for each model and host", path, plan.Model)
		}
	}
	return file.Models, nil
}
