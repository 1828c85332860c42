package solanarail

import (
	"slices"
	"testing"

	"github.com/teppi/teppi/internal/pay"
)

func TestAudit(t *testing.T) {
	worlds(t)("it tells of its progress within a part", func(w world) {
		span := must(w.chain.BeginAudit(w.Context(), pay.Scope{}))
		var told []int
		found := span.Read(w.Context(), pay.Part{
			Blocks: span.Blocks, Wallets: []string{w.buyer.Address, w.seller.Address, w.other.Address},
			Booked:      func() ([]pay.Booked, error) { return nil, nil },
			WalletsRead: func(count int) { told = append(told, count) },
		})
		if found.Unread != nil || len(found.Transfers) != 3 || !slices.Equal(told, []int{0, 1, 2}) {
			w.Errorf("it told of %v wallets, and found %+v", told, found)
		}
	})
}
