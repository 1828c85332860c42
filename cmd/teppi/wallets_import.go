package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/base/text"
)

func walletsImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import [FILE]",
		Short: "Add a funding wallet, from a private key on standard input, or from a key or keystore file",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			key, err := readFundingKey(cmd, args)
			if err != nil {
				return cli.Refused(err)
			}
			address, path, err := install.Secrets(c, os.Getenv).Import(key)
			if err != nil {
				return err
			}
			return cli.Print(cmd, struct {
				Address common.Address `json:"address"`
				File    string         `json:"file"`
			}{address, path}, func(p *cli.Page) {
				p.Line("%s is a funding wallet from the daemon's next start. Its key is in %s.", address, path)
				p.Line("The seed does not recover this wallet: keep a copy of its key.")
			})
		},
	}
}

func readFundingKey(cmd *cobra.Command, args []string) ([]byte, error) {
	if len(args) == 0 || args[0] == "-" {
		text, err := readHidden(cmd, "Private key: ")
		if err != nil {
			return nil, err
		}
		return secrets.ParseKey(text)
	}
	if _, err := secrets.ParseKey(args[0]); err == nil {
		return nil, errors.New("a key on the command line stays in your shell's history: clear that, and give the key on standard input")
	}
	data, err := os.ReadFile(args[0])
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		// The name is left out, since it may be a key mistyped.
		return nil, fmt.Errorf("cannot read the key file: %w", failed.Err)
	}
	data = bytes.TrimSpace(text.TrimBOM(data))
	if !bytes.HasPrefix(data, []byte("{")) {
		return secrets.ParseKey(string(data))
	}
	passphrase, err := readHidden(cmd, "Passphrase of the keystore file: ")
	if err != nil {
		return nil, err
	}
	key, err := keystore.DecryptKey(data, passphrase)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s as a keystore file: %w", args[0], err)
	}
	return crypto.FromECDSA(key.PrivateKey), nil
}

// readHidden reads one line, which a terminal does not echo.
func readHidden(cmd *cobra.Command, prompt string) (string, error) {
	if in, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(in.Fd())) {
		fmt.Fprint(cmd.ErrOrStderr(), prompt)
		defer fmt.Fprintln(cmd.ErrOrStderr())
		line, err := term.ReadPassword(int(in.Fd()))
		return string(line), err
	}
	line, err := bufio.NewReader(io.LimitReader(cmd.InOrStdin(), 4096)).ReadString('\n')
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.TrimRight(line, "\r\n"), err
}
