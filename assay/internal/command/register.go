package command

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/app/cli"
)

// registrar takes the steps of one registration that are still to be taken.
type registrar struct {
	cmd      *cobra.Command
	chain    *onchain.Client
	owner    *onchain.Wallet
	agent    *uint64 // nil until there is one
	uri      string
	verifier bool

	sent []registerStep
}

type registerStep struct {
	Call string      `json:"call"`
	Tx   common.Hash `json:"tx"`
}

func registerCommand() *cobra.Command {
	r := &registrar{sent: []registerStep{}}
	cmd := &cobra.Command{
		Use:   "register",
		Short: "Register a host's identity and signing key, or a verifier, on the chain",
		Long: `Register a host's identity and signing key, or a verifier, on the chain. This sends transactions.

For a host, it sets the signing key of agent HOST_AGENT_ID, paying from
OWNER_PRIVATE_KEY or else RELAYER_PRIVATE_KEY. With --verifier, it lets
VERIFIER_PRIVATE_KEY post grades as agent VERIFIER_AGENT_ID. Without an agent id
it first makes a new ERC-8004 identity. What is already in place is not sent again.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r.cmd = cmd
			return r.run()
		},
	}
	cmd.Flags().BoolVar(&r.verifier, "verifier", false, "register a verifier rather than a host")
	cmd.Flags().StringVar(&r.uri, "uri", "", "the `URL` of a new identity's registration file (default for a host: the one under PUBLIC_URL)")
	return cmd
}

func (r *registrar) run() (err error) {
	agentVariable, keyVariable, register := "HOST_AGENT_ID", "RELAYER_PRIVATE_KEY", r.registerHost
	if r.verifier {
		agentVariable, keyVariable, register = "VERIFIER_AGENT_ID", "VERIFIER_PRIVATE_KEY", r.registerVerifier
	} else if getenv("OWNER_PRIVATE_KEY") != "" {
		keyVariable = "OWNER_PRIVATE_KEY"
	}
	if text := getenv(agentVariable); text != "" {
		agent, err := strconv.ParseUint(text, 10, 53)
		if err != nil {
			return fmt.Errorf("%s is %q: it must be a whole number", agentVariable, text)
		}
		r.agent = &agent
	}
	if r.owner, err = onchain.ReadWallet(getenv, keyVariable); err != nil {
		return err
	}
	if r.chain, err = openChain(r.cmd.Context()); err != nil {
		return err
	}
	defer r.chain.Close()

	if err := register(); onchain.Reverted(err, "NotAgentOwner") {
		return cli.Refused(fmt.Errorf("%s, the wallet of %s, does not own agent %d: %w", r.owner.Address, keyVariable, *r.agent, err))
	} else if err != nil {
		if len(r.sent) > 0 {
			err = fmt.Errorf("%w\nagent %d was made: set %s=%[2]d and run this again", err, *r.agent, agentVariable)
		}
		return err
	}
	name := receipt.AgentID(r.chain.ChainID, *r.agent)
	return cli.Print(r.cmd, struct {
		AgentID      uint64         `json:"agentId"`
		Name         string         `json:"name"`
		Owner        string         `json:"owner"`
		Transactions []registerStep `json:"transactions"`
	}{*r.agent, name, r.owner.Address.Hex(), r.sent}, func(p *cli.Page) {
		for _, step := range r.sent {
			p.Line("%s\t%s", step.Call, step.Tx)
		}
		p.Line("%s is registered, by %s.", name, r.owner.Address)
		p.Line("%s=%d", agentVariable, *r.agent)
	})
}

func (r *registrar) newAgent() error {
	agent, tx, err := r.chain.RegisterAgent(r.cmd.Context(), r.owner, r.uri)
	if err != nil {
		return fmt.Errorf("make an identity: %w", err)
	}
	r.agent, r.sent = &agent, append(r.sent, registerStep{"register", tx})
	cli.Progress(r.cmd, "Made agent %d.", agent)
	return nil
}

func (r *registrar) registerHost() error {
	ctx := r.cmd.Context()
	key, err := host.LoadKey(getenv)
	if err != nil {
		return err
	}
	// Asking first also finds a wrong address before anything is paid for.
	qx, qy, err := r.chain.HostKey(ctx, *cmp.Or(r.agent, new(uint64)))
	if err != nil || r.agent != nil && qx == key.Qx && qy == key.Qy {
		return err
	}
	if r.agent == nil {
		base, err := host.PublicURL(getenv)
		if err != nil {
			return err
		}
		r.uri = cmp.Or(r.uri, base+host.RegistrationPath)
		if err := r.newAgent(); err != nil {
			return err
		}
	}
	mined, err := r.chain.SetHostKey(ctx, r.owner, *r.agent, key.Qx, key.Qy)
	if err != nil {
		return fmt.Errorf("set the host's key: %w", err)
	}
	r.sent = append(r.sent, registerStep{"setHostKey", mined.TxHash})
	return nil
}

func (r *registrar) registerVerifier() error {
	ctx := r.cmd.Context()
	if r.agent != nil && *r.agent == 0 {
		return cli.Refused(errors.New("agent 0 can never post a grade: unset VERIFIER_AGENT_ID to make another"))
	}
	present, err := r.chain.VerifierAgent(ctx, r.owner.Address)
	if err != nil {
		return err
	}
	if present != 0 && (r.agent == nil || *r.agent == present) {
		if owned, err := r.chain.Owns(ctx, r.owner.Address, present); owned || err != nil {
			r.agent = &present
			return err
		}
	}
	// A fresh registry's first agent is 0.
	for r.agent == nil || *r.agent == 0 {
		if err := r.newAgent(); err != nil {
			return err
		}
	}
	mined, err := r.chain.RegisterVerifier(ctx, r.owner, *r.agent)
	if err != nil {
		return fmt.Errorf("register the verifier: %w", err)
	}
	r.sent = append(r.sent, registerStep{"registerVerifier", mined.TxHash})
	return nil
}
