package command

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/app/cli"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this build, its receipt format and its suite", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			build, _ := debug.ReadBuildInfo() // every module build has it
			v := struct {
				Version string `json:"version"`
				Go      string `json:"go"`
				Receipt string `json:"receipt_version"`
				Checks  string `json:"checks"`
			}{build.Main.Version, runtime.Version(), receipt.Version, suite.OwnID}
			return cli.Print(cmd, v, func(p *cli.Page) {
				p.Line("assay %s (%s)", v.Version, v.Go)
				p.Line("receipts %s, suite %s", v.Receipt, v.Checks)
			})
		},
	}
}
