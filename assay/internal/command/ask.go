package command

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/reader"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/base/text"
)

// anchorPatience is three of a host's default intervals.
const anchorPatience = 15 * time.Minute

type askOptions struct {
	url, request, save, passkey string
	wait                        bool
}

type askResult struct {
	Output      string          `json:"output"`
	Completion  json.RawMessage `json:"completion"`
	ReceiptHash common.Hash     `json:"receiptHash"`
	File        string          `json:"file"`
	Anchor      *receipt.Anchor `json:"anchor"`
	CosignTx    *common.Hash    `json:"cosignTx"`
	// Problem is what went wrong after the answer came.
	Problem string `json:"problem,omitempty"`
}

func askCommand() *cobra.Command {
	var o askOptions
	cmd := &cobra.Command{
		Use:   "ask [PROMPT]",
		Short: "Send a prompt to a host, then check and save the receipt for its answer",
		Args:  cobra.MaximumNArgs(1),
		RunE:  o.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.url, "url", "http://localhost:8787", "the host's `URL`")
	flags.StringVar(&o.request, "request", "", "send the chat request in this JSON `FILE` in place of a prompt")
	flags.StringVar(&o.save, "save", "", "the `FILE` for the receipt (default receipt-<hash>.json)")
	flags.BoolVar(&o.wait, "wait", false, "wait until the host has anchored the receipt (recorded its hash on the chain)")
	flags.StringVar(&o.passkey, "passkey", "", "wait, then sign the receipt as its requester with the key in this `FILE` (see keygen --out)")
	return cmd
}

func (o *askOptions) run(cmd *cobra.Command, args []string) error {
	request, err := o.readRequest(args)
	if err != nil {
		return err
	}
	if err := runner.CheckURL(o.url); err != nil {
		return cli.Refused(fmt.Errorf("--url: %w", err))
	}
	var key hostkey.Key
	var cosigner *common.Hash
	if o.passkey != "" {
		if key, err = hostkey.Load(o.passkey); err != nil {
			return err
		}
		cosigner = new(key.Hash())
	}
	if _, err := os.Lstat(o.save); err == nil {
		return cli.Refused(fmt.Errorf("%s exists, and a receipt is never overwritten", o.save))
	}
	// Find out before the answer is paid for: the salt is kept nowhere else.
	if err := durable.CheckFolder(cmp.Or(o.save, "receipt")); err != nil {
		return fmt.Errorf("the receipt could not be saved: %w", err)
	}

	client := reader.Client{URL: o.url}
	answer, err := client.Ask(cmd.Context(), request, cosigner)
	if answer.Saved.JWS == "" {
		return classifyHostError(err)
	}
	result := askResult{
		Output: *answer.Saved.Output, Completion: answer.Completion, ReceiptHash: answer.Receipt.Hash,
		File: cmp.Or(o.save, fmt.Sprintf("receipt-%x.json", answer.Receipt.Hash[:8])),
	}
	if !json.Valid(result.Completion) {
		result.Completion = nil
	}
	if err = errors.Join(err, saveReceipt(result.File, answer.Saved, durable.Create)); err == nil && (o.wait || cosigner != nil) {
		err = awaitAnchor(cmd, client, &answer.Saved, result.File)
		result.Anchor = answer.Saved.Anchor
	}
	if err == nil && cosigner != nil {
		var tx common.Hash
		if tx, err = client.Cosign(cmd.Context(), key, result.ReceiptHash); err == nil {
			result.CosignTx = &tx
		}
	}
	return result.print(cmd, err)
}

func (o *askOptions) readRequest(args []string) (json.RawMessage, error) {
	if (len(args) == 0) == (o.request == "") {
		return nil, errors.New("give either a prompt, in quotes, or --request FILE")
	}
	if len(args) > 0 {
		return reader.Prompt(args[0]), nil
	}
	data, err := os.ReadFile(o.request)
	if err != nil {
		return nil, err
	}
	data = text.TrimBOM(data)
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, cli.Refused(fmt.Errorf("%s is not a JSON object: %w", o.request, err))
	}
	return data, nil
}

func awaitAnchor(cmd *cobra.Command, client reader.Client, saved *receipt.Saved, path string) error {
	cli.Progress(cmd, "Saved %s. Waiting for the host's next batch.", path)
	ctx, cancel := context.WithTimeout(cmd.Context(), anchorPatience)
	defer cancel()
	if err := client.Await(ctx, saved); err != nil {
		return err
	}
	return saveReceipt(path, *saved, durable.Replace)
}

func saveReceipt[T any](path string, saved T, write func(string, []byte) error) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(saved); err != nil {
		return err
	}
	return write(path, data.Bytes())
}

// classifyHostError gives exit code 1 to a false receipt and to a request that the host refuses.
func classifyHostError(err error) error {
	refusal, refused := errors.AsType[*reader.Refusal](err)
	badRequest := refused && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusRequestEntityTooLarge)
	if badRequest || errors.Is(err, reader.ErrDishonest) {
		return cli.Refused(err)
	}
	return err
}

// print shows the answer even after a problem, since it has been paid for.
func (r askResult) print(cmd *cobra.Command, problem error) error {
	if problem != nil {
		r.Problem = problem.Error()
	}
	err := cli.Print(cmd, r, func(p *cli.Page) {
		for line := range strings.Lines(r.Output) {
			p.Line("%s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		}
		p.Line("")
		p.Line("receipt\t%s", r.ReceiptHash)
		p.Line("saved in\t%s", r.File)
		if r.Anchor != nil {
			p.Line("anchored in\t%s", r.Anchor.Tx)
		} else {
			p.Line("anchor\tpending: assay verify --refresh %s", text.Quote(r.File))
		}
		if r.CosignTx != nil {
			p.Line("co-signed in\t%s", r.CosignTx)
		}
	})
	if err != nil || problem == nil {
		return err
	}
	cli.Progress(cmd, "assay: %s", problem)
	if errors.Is(problem, reader.ErrDishonest) {
		return cli.ErrFinding
	}
	return cli.ErrIncomplete
}
