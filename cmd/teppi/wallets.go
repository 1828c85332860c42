package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/wallets"
)

func walletsCommand() *cobra.Command {
	return cli.Group("wallets", "See, fund and empty the wallets",
		walletsStatusCommand(), walletsFundCommand(), walletsSweepCommand(), walletsRetireCommand(), walletsImportCommand())
}

// withPool runs a command that needs the seed.
func withPool(run func(*cobra.Command, []string, *install.Installation, *wallets.Pool) error) func(*cobra.Command, []string) error {
	return installed(func(cmd *cobra.Command, args []string, in *install.Installation) error {
		if len(in.Chains) == 0 {
			return errors.New("no network is configured: add a JSON-RPC URL under [rpc] in the config")
		}
		pool, err := in.Wallets(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd, args, in, pool)
	})
}

func walletsFundCommand() *cobra.Command {
	var each string
	fund := &cobra.Command{
		Use: "fund", Short: "Top up the probe wallets that are low now, within funding.per_day", Args: cobra.NoArgs,
		RunE: withPool(func(cmd *cobra.Command, _ []string, in *install.Installation, pool *wallets.Pool) (err error) {
			var amount money.Amount
			if cmd.Flags().Changed("each") {
				if amount, err = money.ParseDollars(each); err != nil {
					return cli.Refused(fmt.Errorf("--each: %w", err))
				} else if amount.IsZero() {
					return cli.Refused(errors.New("--each must be more than 0"))
				}
			}
			if _, err := in.FixNetworks(cmd.Context()); err != nil {
				return err
			}
			report, err := pool.Fund(cmd.Context(), amount)
			return printTransfers(cmd, report, err, "No wallet is low.")
		}),
	}
	fund.Flags().StringVar(&each, "each", "", "fill every wallet that is not retired to this many dollars, needed or not")
	return fund
}

func walletsSweepCommand() *cobra.Command {
	var o wallets.SweepOptions
	var to []string
	sweep := &cobra.Command{
		Use: "sweep", Short: "Move what the retired wallets hold back to the funding wallets", Args: cobra.NoArgs,
		RunE: withPool(func(cmd *cobra.Command, _ []string, in *install.Installation, pool *wallets.Pool) error {
			if cmd.Flags().Changed("scan") && !o.Recover {
				return cli.Refused(errors.New("--scan goes with --recover"))
			}
			if err := setDestinations(&o, to); err != nil {
				return err
			}
			if err := coversNetworks(o, in.Config); len(to) > 0 && err != nil {
				return err
			}
			report, err := pool.Sweep(cmd.Context(), o)
			return printTransfers(cmd, report, err, "No retired wallet holds anything.")
		}),
	}
	sweep.Flags().BoolVar(&o.All, "all", false, "retire every wallet first")
	sweep.Flags().BoolVar(&o.Recover, "recover", false, "as --all, and also search the seed for wallets that the database does not know")
	sweep.Flags().IntVar(&o.Scan, "scan", 0, "with --recover, search at least this many wallets")
	sweep.Flags().StringArrayVar(&to, "to", nil,
		"send the funds to this address instead, along with all USDC of the funding wallets; give one for EVM networks and one for Solana")
	return sweep
}

func setDestinations(o *wallets.SweepOptions, to []string) error {
	for _, text := range to {
		if text = strings.TrimSpace(text); rails.SolanaFamily.IsAddress(text) && o.ToSolana == "" {
			o.ToSolana = text
			continue
		}
		address, err := parseWalletAddress(text)
		if o.To != nil || rails.SolanaFamily.IsAddress(text) {
			return cli.Refused(errors.New("--to takes one address for EVM networks and one for Solana"))
		} else if err != nil {
			return err
		}
		o.To = &address
	}
	return nil
}

// coversNetworks keeps an operator from believing that everything has been sent away, while one kind of chain keeps its money.
func coversNetworks(o wallets.SweepOptions, c config.Config) error {
	for _, n := range c.Networks() {
		if solana := n.Rail.Family() == rails.SolanaFamily; solana && o.ToSolana == "" || !solana && o.To == nil {
			return cli.Refused(fmt.Errorf("--to names no address on %s: repeat it with one, which may be the funding wallet's", n.Rail.Name))
		}
	}
	return nil
}

// printTransfers shows what was sent even if the rest failed.
func printTransfers(cmd *cobra.Command, report wallets.Report, failure error, nothing string) error {
	if failure != nil && len(report.Sent) == 0 {
		return failure
	}
	err := cli.Print(cmd, report, func(p *cli.Page) {
		var total money.Amount
		for _, t := range report.Sent {
			p.Line("%s\t%s\t%s\tfrom %s\tto %s", strings.ReplaceAll(t.Kind, "_", "-"), rails.NameOf(t.Network), t.Amount.Dollars(),
				rails.Display(t.FromAccount), rails.Display(t.ToAccount))
			total = total.Add(t.Amount)
		}
		if len(report.Sent) > 0 {
			p.Line("Sent %s. `teppi wallets status` shows when it is final.", total.Dollars())
		} else if len(report.Obstacles) == 0 {
			p.Line("%s", nothing)
		}
		for _, obstacle := range report.Obstacles {
			p.Line("Not sent: %s.", obstacle)
		}
		if report.Searched > 0 {
			p.Line("Searched the seed's first %d wallets.", report.Searched)
			p.Line("If you filled some by hand, or from an imported key that is now missing, search further with --scan.")
		}
	})
	switch {
	case err != nil:
		return err
	case failure != nil:
		cli.Progress(cmd, "teppi: the command stopped early, and is safe to run again: %v", failure)
		return cli.ErrIncomplete
	case len(report.Obstacles) > 0:
		return cli.ErrFinding
	}
	return nil
}

func walletsRetireCommand() *cobra.Command {
	return &cobra.Command{
		Use: "retire ADDRESS...", Short: "Stop using these probe wallets for good, and replace them", Args: cobra.MinimumNArgs(1),
		RunE: withPool(func(cmd *cobra.Command, args []string, in *install.Installation, pool *wallets.Pool) error {
			var addresses []common.Address
			for _, arg := range args {
				if arg = strings.TrimSpace(arg); rails.SolanaFamily.IsAddress(arg) {
					wallet, err := postgres.Value[string](cmd.Context(), in.DB, `
						SELECT coalesce((SELECT address FROM wallets WHERE address = wallet_of($1)), $1)`, arg)
					if err != nil {
						return err
					} else if wallet == arg {
						return cli.Refused(fmt.Errorf("%s is %w", arg, wallets.ErrUnknownWallet))
					}
					arg = wallet
				}
				address, err := parseWalletAddress(arg)
				if err != nil {
					return err
				}
				addresses = append(addresses, address)
			}
			waiting, err := pool.Retire(cmd.Context(), addresses...)
			if errors.Is(err, wallets.ErrUnknownWallet) {
				return cli.Refused(err)
			} else if err != nil {
				return err
			}
			return cli.Print(cmd, struct {
				Stopped []common.Address `json:"stopped"`
				Waiting []common.Address `json:"waiting"`
			}{addresses, waiting}, func(p *cli.Page) {
				for _, address := range waiting {
					p.Line("%s retires once the chain shows whether its last payment was cashed.", address)
				}
				p.Line("These wallets will make no more payments. `teppi wallets sweep` empties them.")
			})
		}),
	}
}

// parseWalletAddress checks the checksum of an address in mixed case, since money
// sent to a mistyped one is gone.
func parseWalletAddress(text string) (common.Address, error) {
	text = strings.TrimSpace(text)
	if !common.IsHexAddress(text) {
		// It is not repeated, since it may be a private key pasted by mistake.
		return common.Address{}, cli.Refused(errors.New("an address is 0x and 40 hex digits or, on Solana, 32 bytes in base58"))
	}
	address, digits := common.HexToAddress(text), text[len(text)-2*common.AddressLength:]
	if digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && digits != address.Hex()[2:] {
		return common.Address{}, cli.Refused(fmt.Errorf("%s fails its checksum, so it holds a typing mistake: copy it again", text))
	}
	return address, nil
}
