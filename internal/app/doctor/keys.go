package doctor

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/operator/checkup"
)

// key is a secret, the role that needs it, and what came of loading it.
type key struct {
	name secrets.Name
	role string
	path string
	err  error
	// absent means that neither a file nor a variable holds it.
	absent bool
}

type keys []key

func loadKeys(store secrets.Store) keys {
	all := keys{
		{name: secrets.WalletSeed, role: health.Worker},
		{name: secrets.CardKey, role: health.Worker},
		{name: secrets.CheckKey, role: health.API},
	}
	for i := range all {
		k := &all[i]
		k.path = store.Path(k.name)
		_, k.err = store.Load(k.name)
		_, err := os.Stat(k.path)
		k.absent = errors.Is(err, fs.ErrNotExist) && store.Getenv(k.name.Variable()) == ""
	}
	return all
}

func (all keys) opensSeed() bool {
	return slices.ContainsFunc(all, func(k key) bool { return k.name == secrets.WalletSeed && k.err == nil })
}

// rolesAmong returns the roles of the running processes that have just the keys that are here. So a worker's container
// is not asked for the check key, and a machine that runs every role is.
func (all keys) rolesAmong(processes []health.Process) (roles []string) {
	for _, p := range processes {
		if !slices.ContainsFunc(all, func(k key) bool { return slices.Contains(p.Roles, k.role) == k.absent }) {
			roles = append(roles, p.Roles...)
		}
	}
	return roles
}

// checks asks for the keys of the roles, or for all keys if there is no role. A key that is here must open either way.
func (all keys) checks(roles []string) (checks []checkup.Check) {
	for _, k := range all {
		c := checkup.Check{Name: string(k.name), Status: checkup.OK, Says: "the key can be decrypted"}
		if k.absent && len(roles) > 0 && !slices.Contains(roles, k.role) {
			c.Says = "it is not here, and only the " + k.role + " role needs it"
		} else if k.err != nil {
			c.Status, c.Says = checkup.Failed, k.err.Error()
			c.Fix = "restore " + k.path + " and its passphrase; if you never had this key, run `teppi init`"
		}
		checks = append(checks, c)
	}
	return checks
}
