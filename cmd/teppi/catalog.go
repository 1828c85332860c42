package main

import (
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/cli"
)

func catalogCommand() *cobra.Command { return cli.Group("catalog", "Choose what is probed") }
