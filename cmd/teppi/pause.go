package main

import (
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/db/pause"
)

func pauseCommand() *cobra.Command {
	return setPauseCommand("pause", "Stop all payments and wallet transfers at once, in every process", true,
		"Signing is paused, so Teppi makes no payment, top-up or sweep. A seller can still cash an earlier payment for up to ten minutes.")
}

func resumeCommand() *cobra.Command {
	return setPauseCommand("resume", "Allow payments and wallet transfers again", false,
		"Signing is on, so payments and wallet transfers can go ahead.")
}

func setPauseCommand(name, short string, paused bool, says string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: installed(func(cmd *cobra.Command, _ []string, in *install.Installation) error {
			changed, err := pause.Set(cmd.Context(), in.DB, paused)
			if err != nil {
				return err
			}
			return cli.Print(cmd, struct {
				Paused  bool `json:"paused"`
				Changed bool `json:"changed"`
			}{paused, changed}, func(p *cli.Page) { p.Line("%s", says) })
		}),
	}
}
