package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/record/signing"
)

func keysCommand() *cobra.Command {
	var only string
	rotate := &cobra.Command{
		Use: "rotate", Short: "Replace the signing keys; old scorecards still verify", Args: cobra.NoArgs,
		RunE: installed(func(cmd *cobra.Command, _ []string, in *install.Installation) error {
			purposes := []signing.Purpose{signing.Cards, signing.Checks}
			switch purpose := signing.Purpose(only); purpose {
			case signing.Cards, signing.Checks:
				purposes = []signing.Purpose{purpose}
			case "":
			default:
				return cli.Refused(fmt.Errorf("--purpose is card or check, not %q", only))
			}
			type rotated struct {
				Purpose signing.Purpose `json:"purpose"`
				ID      string          `json:"id"`
			}
			var result struct {
				Keys []rotated `json:"keys"`
			}
			for _, purpose := range purposes {
				key, err := signing.Rotate(cmd.Context(), in.DB, in.Secrets, purpose, in.Clock)
				if err != nil {
					return err
				}
				result.Keys = append(result.Keys, rotated{purpose, key.ID})
			}
			return cli.Print(cmd, result, func(p *cli.Page) {
				for _, key := range result.Keys {
					place := in.Secrets.Path(key.Purpose.Secret())
					if variable := key.Purpose.Secret().Variable(); in.Secrets.Getenv(variable) != "" {
						place = variable + ". Restart each daemon with that value"
					}
					p.Line("The %s key is now %s, in %s.", key.Purpose, key.ID, place)
				}
				p.Line("A running daemon that reads those files uses the new keys at once. Copy the files to your other machines.")
			})
		}),
	}
	rotate.Flags().StringVar(&only, "purpose", "", "replace only one key: card, which signs scorecards, or check, which signs /v1/check")
	return cli.Group("keys", "Manage the signing keys", rotate)
}
