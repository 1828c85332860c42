package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	stateFile  = "demo.json"
	configFile = "teppi.toml"
)

// state is what a second start must do as the first did.
type state struct {
	// Port is part of every seller's URL, and so of its capability id.
	Port int `json:"port"`
	// HistoryEnds is the moment up to which the past is replayed.
	HistoryEnds time.Time `json:"history_ends"`
}

// readState refuses a folder that holds anything but a demo, since play money
// must never reach a real record.
func readState(dir string) (s state, err error) {
	data, err := os.ReadFile(filepath.Join(dir, stateFile))
	if err == nil {
		if err := json.Unmarshal(data, &s); err != nil {
			return s, fmt.Errorf("%s is damaged, so use another --data-dir: %w", filepath.Join(dir, stateFile), err)
		}
		return s, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	for _, name := range []string{configFile, "keys", "postgres"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return s, fmt.Errorf("%s holds an installation that is not a demo: give the demo a --data-dir of its own", dir)
		}
	}
	return state{HistoryEnds: time.Now().UTC().Truncate(time.Second)}, os.MkdirAll(dir, 0o700)
}

func (s state) write(dir string) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, stateFile), data, 0o600)
}

// settings is the demo's config. Other commands can use it while the demo runs.
const settings = `# Written by "teppi demo" at each start. The money is the sandbox's.
data_dir = "."

[api]
listen = %q
operator_listen = %q

[rpc]
base_sepolia = [%q]

[budget]
per_day = "10"

[wallets]
size = 80

[probe]
watch_every = "0s"
allow_addresses = ["127.0.0.1/32"]
`
