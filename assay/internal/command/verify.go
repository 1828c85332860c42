package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/reader"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/base/text"
)

type verifyOptions struct {
	rpc     string
	refresh bool
}

type verifyResult struct {
	OK          bool           `json:"ok"`
	Online      bool           `json:"online"`
	ReceiptHash *common.Hash   `json:"receiptHash"`
	Body        *receipt.Body  `json:"body"`
	Checks      receipt.Checks `json:"checks"`
}

func verifyCommand() *cobra.Command {
	var o verifyOptions
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a saved receipt, offline unless --rpc is given",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&o.rpc, "rpc", "", "also ask the chain at this `URL` about the key, the anchor and the co-signature")
	cmd.Flags().BoolVar(&o.refresh, "refresh", false, "if the file has no anchor, first ask its host for one and save it")
	return cmd
}

func (o *verifyOptions) run(cmd *cobra.Command, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	saved, err := receipt.ParseSaved(data)
	if err != nil {
		return cli.Refused(fmt.Errorf("%s: %w", path, err))
	}
	if o.refresh && saved.Anchor == nil && receipt.Verify(saved).OK() {
		if err := refreshReceipt(cmd, &saved, path, data); err != nil {
			return err
		}
	}
	config := onchain.Config{RPC: o.rpc}
	if address := getenv("ANCHOR_ADDRESS"); address != "" && o.rpc != "" {
		if config.Anchor, err = onchain.ParseAddress(address); err != nil {
			return fmt.Errorf("ANCHOR_ADDRESS: %w", err)
		}
	}
	checks, err := reader.Verify(cmd.Context(), saved, config)
	if err != nil {
		return fmt.Errorf("the file agrees with itself, but the chain could not be asked: %w", err)
	}
	result := verifyResult{OK: checks.OK(), Online: o.rpc != "", Checks: checks}
	if r, err := receipt.Decode(saved.JWS); err == nil {
		result.ReceiptHash, result.Body = &r.Hash, &r.Body
	}
	if err := cli.Print(cmd, result, result.page); err != nil || result.OK {
		return err
	}
	return cli.ErrFinding
}

// refreshReceipt adds the anchor to a file, keeping whatever else it holds.
func refreshReceipt(cmd *cobra.Command, saved *receipt.Saved, path string, data []byte) error {
	if saved.Source == "" {
		return cli.Refused(fmt.Errorf("%s has no source to ask for its anchor", path))
	}
	err := reader.Client{}.Refresh(cmd.Context(), saved)
	if errors.Is(err, reader.ErrPending) {
		cli.Progress(cmd, "The host has not anchored this receipt yet.")
		return nil
	} else if err != nil {
		return classifyHostError(err)
	}
	var file map[string]json.RawMessage
	if err := json.Unmarshal(text.TrimBOM(data), &file); err != nil {
		return err
	}
	if file["anchor"], err = json.Marshal(saved.Anchor); err != nil {
		return err
	}
	return saveReceipt(path, file, durable.Replace)
}

func (r verifyResult) page(p *cli.Page) {
	if b := r.Body; b != nil {
		p.Line("Receipt %s", r.ReceiptHash)
		p.Line("says that %s served %s at %s.", b.Host.AgentID, b.Model, time.UnixMilli(b.T).UTC().Format(time.RFC3339))
		p.Line("")
	}
	for _, c := range r.Checks {
		p.Line("%s\t%s\t%s", c.Result, c.Name, c.Detail)
	}
	p.Line("")
	switch {
	case !r.OK:
		p.Line("The receipt is not valid.")
	case r.Online:
		p.Line("No check failed.")
	default:
		p.Line("No check failed. The key and the root come from the file itself: add --rpc URL to compare them with the chain.")
	}
}
