package catalog

import (
	"errors"
	"io"

	"github.com/teppi/teppi/internal/catalog/inputfile"
)

// Input is one of the operator's inputs, with what is expected of its answer.
type Input = inputfile.Input

// ReadInputs reads a JSON list of inputs as an operator writes them.
func ReadInputs(r io.Reader) ([]Input, error) {
	inputs, err := inputfile.Read(r)
	if errors.As(err, new(inputfile.InvalidError)) {
		err = InvalidError{err}
	}
	return inputs, err
}
