// Package assay is the entry point of the assay program, which signs receipts
// for inference and grades the hosts that serve it.
package assay

import (
	"github.com/teppi/teppi/assay/internal/command"
	"github.com/teppi/teppi/internal/app/cli"
)

// Main runs the command named by the process's arguments, and exits.
func Main() { cli.Main(command.Root()) }
