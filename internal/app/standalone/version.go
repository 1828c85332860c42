package standalone

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// Version returns the command that prints the versions of the build and of its rules.
func Version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this build, and of its rules", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			build, _ := debug.ReadBuildInfo() // every module build has it
			v := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Weights  string `json:"weights_version"`
				Verifier string `json:"verifier_version"`
				Method   string `json:"method_version"`
			}{build.Main.Version, runtime.Version(), scoring.WeightsVersion, judge.Version, scorecard.MethodVersion}
			return cli.Print(cmd, v, func(p *cli.Page) {
				p.Line("%s %s (%s)", cmd.Root().Name(), v.Version, v.Go)
				p.Line("weights %s, verifier %s, method %s", v.Weights, v.Verifier, v.Method)
			})
		},
	}
}
