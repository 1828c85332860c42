package eip3009

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
)

func TestSign(t *testing.T) {
	key, _ := crypto.GenerateKey()
	now := time.Unix(1_800_000_000, 0)
	const refused = 0
	tests := []struct {
		name     string
		change   func(*Transfer)
		validFor int64
	}{
		{"at the cap", func(*Transfer) {}, 120},
		{"over the cap", func(t *Transfer) { t.Amount = money.Units(101) }, refused},
		{"nothing", func(t *Transfer) { t.Amount = money.Amount{} }, refused},
		{"another token", func(t *Transfer) { t.Rail.Token = common.Address{1} }, refused},
		{"another domain", func(t *Transfer) { t.Rail.TokenName = "Other" }, refused},
		{"another chain", func(t *Transfer) { t.Rail.ChainID = 1 }, refused},
		{"ten years are cut to ten minutes", func(t *Transfer) { t.Validity = 87600 * time.Hour }, 600},
		{"no timeout given", func(t *Transfer) { t.Validity = 0 }, 60},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			transfer := Transfer{Rail: rails.All()[0], To: common.Address{2}, Amount: money.Units(100), Validity: 2 * time.Minute}
			tt.change(&transfer)
			signed, err := Sign(key, transfer, money.Units(100), now)
			if (err != nil) != (tt.validFor == refused) || err == nil && signed.ValidBefore-now.Unix() != tt.validFor {
				t.Errorf("valid for %d s, error %v", signed.ValidBefore-now.Unix(), err)
			}
		})
	}
}
