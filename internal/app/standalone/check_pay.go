package standalone

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/prober/check"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/transcript"
)

const (
	// PayerKeyVariable is the environment variable that may hold the key for --pay.
	PayerKeyVariable = "TEPPI_PAYER_KEY"
	// waitAfterError is short, because a seller that answers with an error has seldom charged.
	waitAfterError = 10 * time.Second
	// shownAnswerRunes is how much of the seller's answer is printed.
	shownAnswerRunes = 2000
)

// payFlags are the flags of a probe that a person pays for.
type payFlags struct {
	on                          bool
	maxPrice, rpc, keyFile, out string
	by, token                   string
	wait                        time.Duration
}

func (f *payFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.on, "pay", false, "also pay once from your own key, and judge the answer")
	cmd.Flags().StringVar(&f.maxPrice, "max-price", "", "with --pay: the most to pay, in dollars")
	cmd.Flags().StringVar(&f.rpc, "rpc", "", "with --pay: a JSON-RPC URL of the network to pay on")
	cmd.Flags().StringVar(&f.keyFile, "key-file", "",
		"with --pay: a file that holds the private key: in hex, or for Solana in base58 or as solana-keygen writes it (or "+PayerKeyVariable+")")
	cmd.Flags().StringVar(&f.by, "pay-by", "", "with --pay: pay the permit2 or the upto offer (default: the EIP-3009 offer, if there is one)")
	cmd.Flags().StringVar(&f.token, "token", "", "with --pay on a network that is not built in: the address of its dollar token")
	cmd.Flags().StringVar(&f.out, "out", ".", "with --pay: where to create the folder that holds the request and the response")
	cmd.Flags().DurationVar(&f.wait, "wait", 2*time.Minute,
		"with --pay: how long to wait for the payment to appear on the chain (10s after an error status)")
}

// payer is nil without --pay.
func (f *payFlags) payer(cmd *cobra.Command) (*check.Payer, error) {
	if !f.on {
		return nil, nil
	}
	if f.maxPrice == "" || f.rpc == "" {
		return nil, cli.Refused(errors.New("--pay needs --max-price, such as 0.05, and --rpc, so that the amount comes from the chain"))
	}
	if f.by != "" && f.by != rails.Permit2 && f.by != rails.Upto {
		return nil, cli.Refused(fmt.Errorf("--pay-by takes permit2 or upto, not %.40q", f.by))
	}
	p := &check.Payer{Wait: f.wait, Method: f.by, Clock: clock.System{}}
	if !cmd.Flags().Changed("wait") {
		p.WaitAfterError = waitAfterError
	}
	var err error
	if p.MaxPrice, err = money.ParseDollars(f.maxPrice); err != nil {
		return nil, cli.Refused(fmt.Errorf("--max-price: %w", err))
	}
	key := []byte(os.Getenv(PayerKeyVariable))
	if f.keyFile != "" {
		if key, err = os.ReadFile(f.keyFile); err != nil {
			return nil, err
		}
	}
	secret, family, ok := connect.ParseKey(string(key))
	if !ok {
		return nil, cli.Refused(fmt.Errorf("--pay needs a private key of 64 hex digits, or a Solana key pair, in --key-file or %s",
			PayerKeyVariable))
	}
	p.Secret = secret
	if p.Chain, err = connect.Detect(cmd.Context(), f.rpc, f.token, p.Clock); err != nil {
		return nil, fmt.Errorf("--rpc: %w", err)
	}
	if p.Chain.Rail.Family() != family {
		p.Chain.Close()
		return nil, cli.Refused(fmt.Errorf("the key is for another kind of chain than %s, which --rpc serves", p.Chain.Rail.Name))
	}
	return p, nil
}

type paidReport struct {
	Receipt check.Receipt `json:"receipt"`
	// Answer is the seller's last answer, or null if none came.
	Answer *paidAnswer `json:"answer"`
	// Entry is null if the chain has not spoken, or if the probe is inconclusive
	// and was not charged.
	Entry        *judge.Entry `json:"entry"`
	Inconclusive string       `json:"inconclusive,omitempty"`
	SavedIn      string       `json:"saved_in"`
}

type paidAnswer struct {
	Status int `json:"status"`
	// Body is the start of a text, or the size and type of a file.
	Body string `json:"body"`
}

func readAnswer(stored []byte) *paidAnswer {
	reply, err := transcript.ParseResponse(stored)
	if err != nil {
		return nil
	}
	body, _ := reply.Decoded() // what could be decoded is shown
	if !utf8.Valid(body) {
		return &paidAnswer{reply.Status, fmt.Sprintf("(%d bytes of %s)", len(body), reply.MediaType())}
	}
	return &paidAnswer{reply.Status, fmt.Sprintf("%.*s", shownAnswerRunes, strings.Join(strings.Fields(string(body)), " "))}
}

// show prints the answer at once, since the chain may take minutes. With --json it goes to standard error.
func (a *paidAnswer) show(cmd *cobra.Command) error {
	const format = "The seller answered %d: %s"
	if cli.JSON(cmd) {
		cli.Progress(cmd, format, a.Status, a.Body)
		return nil
	}
	return cli.Print(cmd, a, func(p *cli.Page) { p.Line(format, a.Status, a.Body) })
}

func (f *payFlags) run(cmd *cobra.Command, checked *check.Checked, payer check.Payer) (*paidReport, error) {
	defer payer.Chain.Close()
	var dir string
	var answer *paidAnswer
	payer.Keep = func(r check.Receipt) error {
		dir = filepath.Join(f.out, "teppi-check-"+r.Nonce[2:14])
		err := saveCheck(dir, checked, r)
		if newest := readAnswer(checked.Answer); err == nil && newest != nil && (answer == nil || *newest != *answer) {
			answer = newest
			err = answer.show(cmd)
		}
		return err
	}
	receipt, err := checked.Pay(cmd.Context(), payer)
	if errors.Is(err, check.ErrNotPaid) {
		return nil, cli.Refused(err)
	} else if err != nil && receipt.Nonce != "" {
		return nil, fmt.Errorf("the payment was sent, and its receipt is in %s: %w", dir, err)
	}
	return &paidReport{receipt, answer, checked.Verdict.Paid, checked.Verdict.Inconclusive, dir}, err
}

// saveCheck writes the receipt, each transcript under its hash, and the entry
// once there is one. The folder is private, as a paid request holds a signature.
func saveCheck(dir string, c *check.Checked, r check.Receipt) error {
	receipt, err := json.MarshalIndent(r, "", "  ")
	errs := []error{err, os.MkdirAll(dir, 0o700)}
	write := func(name string, data []byte) {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	write("receipt.json", receipt)
	for hash, message := range c.Evidence {
		write(strings.TrimPrefix(hash, "sha256:")+".http", message)
	}
	if c.Verdict.Paid != nil {
		entry, err := digest.Canonical(c.Verdict.Paid)
		errs = append(errs, err)
		write("entry.json", entry)
	}
	return cmp.Or(errs...)
}

func (r paidReport) verdict() error {
	switch {
	case r.Answer != nil && r.Answer.Status >= http.StatusBadRequest && (r.Entry == nil || !r.Entry.Unseen):
		// The call failed, whoever is at fault and whatever the chain shows later.
		return cli.ErrFinding
	case r.Entry == nil || r.Inconclusive != "":
		return cli.ErrIncomplete
	case r.Entry.Reasons[0] != judge.Passed:
		return cli.ErrFinding
	}
	return nil
}

func (r paidReport) print(p *cli.Page) {
	amount, _ := money.ParseAtomic(r.Receipt.Amount, r.Receipt.Decimals) // zero if nothing was seen
	switch r.Receipt.State {
	case "unknown":
		p.Line("\nThe payment was sent, and the chain has not shown it. The seller can cash it until %s.",
			r.Receipt.ValidBefore.Format(time.RFC3339))
		p.Line("A longer --wait sees it to the end. Running this again pays again.")
	case "not_charged":
		p.Line("\nThe chain shows that nothing was charged.")
	default:
		p.Line("\nThe chain shows %s taken in %s (%s).", amount.Dollars(), r.Receipt.Transaction, r.Receipt.State)
	}
	if r.Inconclusive != "" {
		p.Line("Inconclusive: %s. %s", r.Inconclusive, findings.OfProbe(r.Inconclusive).Meaning)
	} else if r.Entry != nil {
		p.Line("Judged: %s. %s", strings.Join(r.Entry.Reasons, ", "), r.Entry.Detail)
		if f := findings.OfProbe(r.Entry.Reasons[0]); f.Fix != "" {
			p.Line("  %s\n  Fix: %s", f.Meaning, f.Fix)
		}
	}
	p.Line("The receipt and the transcripts are in %s.", r.SavedIn)
}
