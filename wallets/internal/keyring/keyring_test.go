package keyring

import (
	"crypto/pbkdf2"
	"crypto/sha512"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

func TestBIP32VectorOne(t *testing.T) {
	key, err := derive(common.FromHex("000102030405060708090a0b0c0d0e0f"), hardened, 1, hardened+2, 2, 1000000000)
	const want = "xprvA41z7zogVVwxVSgdKUHDy1SKmdb533PjDz7J6N6mV6uS3ze1ai8FHa8kmHScGpWmj4WggLyQjgPie1rFSruoUihUZREPSL39UNdE3BBDu76"
	if err != nil || key.String() != want {
		t.Errorf("got %v, %v", key, err)
	}
}

// The seed is that of the mnemonic which Hardhat and Anvil start with.
func TestPathsAgreeWithOtherWallets(t *testing.T) {
	seed, _ := pbkdf2.Key(sha512.New, strings.Repeat("test ", 11)+"junk", []byte("mnemonic"), 2048, 64)
	keys, err := New(seed)
	if err != nil {
		t.Fatal(err)
	}
	got, err := keys.Addresses(0, 2)
	if err != nil {
		t.Fatal(err)
	}
	got = append(got, crypto.PubkeyToAddress(keys.Funding.PublicKey))
	for i, want := range []string{
		"0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266", "0x70997970C51812dc3A010C7d01b50e0d17dc79C8", "0x8C8d35429F74ec245F8Ef2f4Fd1e551cFF97d650",
	} {
		if got[i].Hex() != want {
			t.Errorf("got %s, want %s", got[i], want)
		}
	}
	other, _ := New(seed[:32])
	if keys.Contributor(got[0]) == other.Contributor(got[0]) || keys.Contributor(got[0]) == keys.Contributor(got[1]) {
		t.Error("a public name must rest on both the seed and the address")
	}
}
