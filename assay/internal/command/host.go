package command

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/internal/app/cli"
)

func hostCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "host",
		Short: "Serve an OpenAI-compatible API that signs a receipt for every answer",
		Long: `Serve an OpenAI-compatible API that signs a receipt for every answer.

It forwards each request to an upstream model API, and anchors the receipts in
batches: it records their hashes on a chain, which shows when they existed.

It needs UPSTREAM_MODEL, OPENROUTER_API_KEY (or UPSTREAM_URL), MONAD_RPC_URL,
ANCHOR_ADDRESS, HOST_AGENT_ID and RELAYER_PRIVATE_KEY, and the key that
"assay keygen" wrote. docs/assay-hosts.md lists the other variables.`,
		Args: cobra.NoArgs,
		RunE: serveHost,
	}
}

func serveHost(cmd *cobra.Command, _ []string) (err error) {
	config, err := host.ReadConfig(getenv)
	if err != nil {
		return err
	}
	config.ImportDir = dataDir()
	config.Log = cli.Logger(cmd, slog.LevelInfo)
	db, err := openDatabase(cmd.Context())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	h, err := host.Start(cmd.Context(), db.Pool, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Close()) }()

	serving := struct {
		URL   string `json:"url"`
		Host  string `json:"host"`
		Model string `json:"model"`
		Kid   string `json:"kid"`
	}{h.URL, h.Name, config.Upstream.Model, config.Key.ID}
	if err := cli.Print(cmd, serving, func(p *cli.Page) { p.Line("Serving %s as %s at %s", serving.Model, h.Name, h.URL) }); err != nil {
		return err
	}
	return h.Wait(cmd.Context())
}
