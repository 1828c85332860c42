package command

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/internal/app/cli"
)

func keygenCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make a host's signing key, or a software passkey",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return writeNewKey(cmd, cmp.Or(out, host.KeyPath(getenv))) },
	}
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write (default HOST_JWK_PATH, or .keys/host.jwk.json)")
	return cmd
}

func writeNewKey(cmd *cobra.Command, path string) error {
	key, err := hostkey.Generate()
	if err != nil {
		return err
	}
	if err := key.Save(path); errors.Is(err, fs.ErrExist) {
		return cli.Refused(fmt.Errorf("%s exists, and a key is never overwritten: "+
			"to rotate it, move it and add its new path to RETIRED_JWK_PATHS", path))
	} else if err != nil {
		return err
	}
	return cli.Print(cmd, struct {
		Path string `json:"path"`
		hostkey.Public
		KeyHash common.Hash `json:"keyHash"`
	}{path, key.Public, key.Hash()}, func(p *cli.Page) {
		p.Line("Wrote %s", path)
		p.Line("kid\t%s", key.ID)
		p.Line("qx\t%s", key.Qx)
		p.Line("qy\t%s", key.Qy)
	})
}
