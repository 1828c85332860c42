package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/caarlos0/env/v11"
	"github.com/pelletier/go-toml/v2"

	"github.com/teppi/teppi/internal/base/text"
)

// Default returns the settings of the template.
func Default() Config {
	var c Config
	if err := decode(Template, &c); err != nil {
		panic(err) // the template is compiled in, and tested
	}
	return c
}

// Load reads the file, applies the environment and checks the result.
func Load(path string, environ []string) (Config, error) {
	written, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, fmt.Errorf("there is no %s: run `teppi init`, or name the file with --config", path)
	} else if err != nil {
		return Config{}, err
	}
	f := &File{Path: path, environ: environ, first: written}
	f.loaded, err = f.parse(written)
	return f.loaded, err
}

func (f *File) parse(written []byte) (Config, error) {
	c := Default()
	if err := decode(written, &c); err != nil {
		return Config{}, fmt.Errorf("%s: %w", f.Path, err)
	}
	for _, p := range []*string{&c.DataDir, &c.PassphraseFile} {
		if *p != "" && !filepath.IsAbs(*p) {
			*p = filepath.Join(filepath.Dir(f.Path), *p)
		}
	}
	if err := override(&c, f.environ); err != nil {
		return Config{}, err
	}
	if err := c.validate(); err != nil {
		return Config{}, fmt.Errorf("%s: %w", f.Path, err)
	}
	return f.attach(c), nil
}

func decode(written []byte, c *Config) error {
	written = text.TrimBOM(written)
	err := toml.NewDecoder(bytes.NewReader(written)).DisallowUnknownFields().Decode(c)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: %s is not a setting: check its spelling and its [section]", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		where := fmt.Sprint("line ", line)
		if key := bad.Key(); len(key) > 0 {
			where += ": " + strings.Join(key, ".")
		}
		return fmt.Errorf("%s: %s", where, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	if err != nil {
		return locate(written, err)
	}
	return nil
}

// locate finds the line behind an error that has no position, as when a bare
// number is refused, by reading ever more of the file.
func locate(written []byte, err error) error {
	length, number := 0, 0
	for line := range bytes.Lines(written) {
		length, number = length+len(line), number+1
		if again := toml.Unmarshal(written[:length], new(Config)); again != nil && again.Error() == err.Error() {
			key, _, _ := bytes.Cut(line, []byte("="))
			return fmt.Errorf("line %d: %s: %w", number, bytes.TrimSpace(key), err)
		}
	}
	return err
}

// override applies one variable at a time, so that an error can name it.
func override(c *Config, environ []string) error {
	variables := env.ToMap(environ)
	if url := variables["DATABASE_URL"]; url != "" {
		c.DatabaseURL = url
	}
	for name, value := range variables {
		if !strings.HasPrefix(name, "TEPPI_") {
			continue
		}
		err := env.ParseWithOptions(c, env.Options{Prefix: "TEPPI_", UseFieldNameByDefault: true, Environment: map[string]string{name: value}})
		if bad, ok := errors.AsType[env.ParseError](err); ok {
			err = bad.Err
		}
		if err := errors.Join(err, c.overrideTable(name, value)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
