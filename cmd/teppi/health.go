package main

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
)

// healthCommand is for the image, which holds no other program that could ask.
func healthCommand() *cobra.Command {
	return &cobra.Command{
		Use: "health URL", Short: "Exit 0 if a URL answers 200, for a container's health check", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// A container engine takes only 1 to mean unhealthy.
			if !webAddress.MatchString(args[0]) {
				return cli.Refused(errors.New("the URL must start with https:// or http://"))
			}
			resp, err := (&http.Client{Timeout: 5 * time.Second}).Get(args[0])
			if err != nil {
				return cli.Refused(err)
			}
			resp.Body.Close()
			if resp.StatusCode != http.StatusOK {
				return cli.Refused(fmt.Errorf("%s answered %d", args[0], resp.StatusCode))
			}
			return cli.Print(cmd, struct {
				Healthy bool `json:"healthy"`
			}{true}, func(p *cli.Page) { p.Line("healthy") })
		},
	}
}
