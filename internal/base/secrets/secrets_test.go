package secrets_test

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/secrets"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T) (secrets.Store, map[string]string) {
	dir, env := t.TempDir(), map[string]string{}
	return secrets.Store{
		Dir: filepath.Join(dir, "keys"), PassphraseFile: filepath.Join(dir, "passphrase"), Getenv: func(name string) string { return env[name] },
	}, env
}

func write(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func second[T any](_ T, err error) error { return err }

func TestInitEncryptsAndNeverReplaces(t *testing.T) {
	s, _ := newStore(t)
	created := must(s.Init())
	seed, card := must(s.Load(secrets.WalletSeed)), must(s.Load(secrets.CardKey))
	if len(created) != 4 || len(seed) != 32 || bytes.Equal(seed, card) {
		t.Fatalf("made %v", created)
	}
	for _, path := range created {
		if must(os.Stat(path)).Mode() != 0o600 || strings.Contains(string(must(os.ReadFile(path))), hex.EncodeToString(seed)) {
			t.Errorf("%s is open to others", path)
		}
	}
	fails(t, s.Replace(secrets.WalletSeed), "never replaced")
	if err := s.Replace(secrets.CardKey); err != nil || bytes.Equal(card, must(s.Load(secrets.CardKey))) {
		t.Errorf("the card key was not replaced: %v", err)
	}
	// An editor on Windows has saved the passphrase again.
	write(t, s.PassphraseFile, "\ufeff"+strings.TrimSpace(string(must(os.ReadFile(s.PassphraseFile))))+"\r\n")
	if again := must(s.Init()); len(again) > 0 || !bytes.Equal(seed, must(s.Load(secrets.WalletSeed))) {
		t.Errorf("a second init made %v, or changed the seed", again)
	}
}

func TestAWrongPassphraseOrFileIsNamedAndChangesNothing(t *testing.T) {
	s, env := newStore(t)
	fails(t, second(s.Load(secrets.WalletSeed)), "run `teppi init`, or set TEPPI_WALLET_SEED")
	write(t, s.PassphraseFile, "\n")
	fails(t, second(s.Init()), "is empty")
	os.Remove(s.PassphraseFile)
	must(s.Init())
	os.Remove(s.Path(secrets.CheckKey))

	env["TEPPI_PASSPHRASE"] = "wrong"
	_, _, importing := s.Import(bytes.Repeat([]byte{1}, 32))
	for _, err := range []error{second(s.Load(secrets.WalletSeed)), second(s.Init()), s.Replace(secrets.CardKey), importing} {
		fails(t, err, "the passphrase does not open")
	}
	delete(env, "TEPPI_PASSPHRASE")
	os.Remove(s.PassphraseFile)
	fails(t, second(s.Init()), "no passphrase")
	if files := must(os.ReadDir(s.Dir)); len(files) != 2 {
		t.Errorf("files: %v", files)
	}
	for _, text := range []string{"", "{}", `{"crypto": {"cipher": "aes-128-ctr"}}`} {
		write(t, s.Path(secrets.WalletSeed), text)
		fails(t, second(s.Load(secrets.WalletSeed)), "is not a keystore file")
	}
}

func TestTheEnvironmentNeedsNoFile(t *testing.T) {
	s, env := newStore(t)
	digits := strings.Repeat("Ab", 32)
	env["TEPPI_WALLET_SEED"], env["TEPPI_CARD_KEY"], env["TEPPI_CHECK_KEY"] = " 0x"+digits+"\n", digits, digits[1:]
	if created := must(s.Init()); len(created) > 0 || !bytes.Equal(must(s.Load(secrets.WalletSeed)), bytes.Repeat([]byte{0xab}, 32)) {
		t.Errorf("made %v, or read another seed", created)
	}
	if _, err := s.Load(secrets.CheckKey); err == nil || err.Error() != "TEPPI_CHECK_KEY must be 64 hex digits" {
		t.Errorf("got %v", err)
	}
}

func TestFundingKeys(t *testing.T) {
	s, env := newStore(t)
	must(s.Init())
	key := must(secrets.ParseKey("\ufeff0X" + strings.Repeat("0", 63) + "1\r\n"))
	for range 2 {
		address, path, err := s.Import(key)
		if err != nil || address.Hex() != "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf" ||
			bytes.Contains(must(os.ReadFile(path)), []byte(hex.EncodeToString(key))) {
			t.Fatalf("got %s in %s, %v", address, path, err)
		}
	}
	env["TEPPI_FUNDING_KEYS"] = strings.Repeat("2", 64) + ", 0x" + strings.Repeat("3", 64) + ","
	if keys := must(s.FundingKeys()); len(keys) != 3 || !bytes.Equal(keys[2], key) {
		t.Errorf("got %d keys", len(keys))
	}
	for _, bad := range []string{strings.Repeat("2", 63), strings.Repeat("0", 64), strings.Repeat("f", 64)} {
		env["TEPPI_FUNDING_KEYS"] = strings.Repeat("2", 64) + "," + bad
		if _, err := s.FundingKeys(); err == nil || err.Error() != "TEPPI_FUNDING_KEYS, key 2: "+secrets.ErrNotAKey.Error() {
			t.Errorf("got %v", err)
		}
	}
}
