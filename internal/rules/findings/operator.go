package findings

import "cmp"

// operatorFixes replace the fixes in Reasons and Endings, which are written for the seller.
var operatorFixes = map[string]string{
	"refused_our_input": "Give the endpoint an input of your own.",
	"refused_us":        "The seller may block this machine's address. Read its answer, and try another address with probe.proxy.",
	"bot_challenge":     "The seller's bot wall may block this machine's address. Try another address with probe.proxy.",
	"payment_in_doubt":  "Run teppi doctor to check the wallets' funds and the RPC URLs.",
	"answer_lost":       "Look for a crash in the worker's log.",
	"our_failure":       "Check this machine and its network, and read the worker's log for the time of the probe.",
	"address_refused":   "If you mean to probe a private address, add it to probe.allow_addresses. Otherwise retire the endpoint.",
}

// OperatorFix says what the operator can do about a probe that did not pass.
func OperatorFix(code string) string {
	return cmp.Or(operatorFixes[code], "Read the probe's transcripts. If it keeps happening, tell the seller, or pause the endpoint.")
}
