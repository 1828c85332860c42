package main

import "github.com/spf13/cobra"

func walletsCommand() *cobra.Command { return &cobra.Command{Use: "wallets"} }
func pauseCommand() *cobra.Command   { return &cobra.Command{Use: "pause"} }
func resumeCommand() *cobra.Command  { return &cobra.Command{Use: "resume"} }
