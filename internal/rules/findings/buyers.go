package findings

// The codes of Defects and Warnings that no other package has a constant for.
const (
	NotDelivering      = "not_delivering"
	KeptMoney          = "kept_money"
	ChargedForFailure  = "charged_for_failure"
	OutcomeUnseen      = "outcome_unseen"
	AlwaysEmpty        = "always_empty"
	PriceKeepsRising   = "price_keeps_rising"
	NetworkNotOffered  = "network_not_offered"
	PayeeChanged       = "payee_changed"
	PayeeDiffers       = "payee_differs"
	PriceRose          = "price_rose"
	PriceUnlikeCatalog = "price_unlike_catalog"
	UnchangingAnswer   = "unchanging_answer"
)

// Defects tell a buyer not to pay. So does a blocking one of TermsDefects that is the seller's fault and persists.
var Defects = Table{
	Reasons.Get("unreachable"),
	Reasons.Get("no_token_account"),
	{Code: NotDelivering, Meaning: "At least three paid calls failed, and far more of them than a sound seller's would.",
		Fix: "Open a failed probe, fix its cause, and ask for a recheck.", Format: "It failed %s, out of the last %d."},
	{Code: KeptMoney,
		Meaning: "It kept the money for at least three paid calls that failed, and for far more of them than a sound seller would.",
		Fix:     "Settle only after a call succeeds, or refund it.",
		Format:  "It kept the money for %s that failed, out of the last %d."},
}

// Warnings are worth a buyer's notice, but are no reason to refuse.
var Warnings = Table{
	{Code: ChargedForFailure, Meaning: "Any of the last 30 paid calls failed, and some of its money was kept.",
		Fix:    "Settle only after a call succeeds, or refund it.",
		Format: "It charged for %s that gave no good answer, out of the last %d."},
	{Code: OutcomeUnseen, Meaning: "Any of the last 30 paid calls was charged, and we could not get or check its result.",
		Fix: "To be seen, a seller can answer with the result itself, in under 16 MiB and with the fields of its " +
			"example, or with a Location or status_url that needs no sign-in and has the result within 24 hours.",
		Format: "We could not see the result of %s that it charged for, out of the last %d."},
	{Code: "paid_calls_failed", Meaning: "Paid calls failed and none was ever charged, so its only grade is for unpaid requests.",
		Fix:    "Open a failed probe, and fix its cause.",
		Format: "It failed %s out of the last %d, and charged for none."},
	{Code: AlwaysEmpty, Meaning: "Its recent answers all held empty lists, where its example has results.",
		Fix:    "Publish an input that finds results.",
		Format: "Its last %d answers held no results, though its example has some."},
	{Code: PriceKeepsRising, Meaning: "Its price rose three times in a row without our paying it, so its grade says nothing of those calls.",
		Fix: "Keep the price steady."},
	{Code: "facilitator_down", Meaning: "It could not take our last payment, and named its facilitator as the cause.",
		Fix: "Add a fallback facilitator."},
	{Code: NetworkNotOffered, Meaning: "It has made Teppi offers, but none on the network in the buyer's question.",
		Fix: "Make the same offers to every buyer."},
	{Code: PayeeChanged, Meaning: "The payee differs within the last five unpaid requests, and does not rotate.",
		Fix:    "Keep to one payee on each network.",
		Format: "Its payee has changed from %s to %s."},
	{Code: PayeeDiffers, Meaning: "The pay_to in the buyer's question is not the one that Teppi observed.",
		Fix:    "Quote the same payee to every buyer.",
		Format: "It last asked us to pay %s, which is not the payee in your quote."},
	{Code: PriceRose, Meaning: "The quote is above the listed price.", Fix: "Keep the price steady.",
		Format: "Its price has risen from %s to %s."},
	{Code: PriceUnlikeCatalog, Meaning: "The quote is not the catalog's price.", Fix: "Update the listing.",
		Format: "It quotes %s, where the catalog says %s."},
	{Code: UnchangingAnswer, Meaning: "Different inputs got one and the same answer.", Fix: "Compute the answer from the input."},
	{Code: "past_our_limit", Meaning: "It charged for an answer that is past our size limit, which we could not check.",
		Fix: "Keep answers under 16 MiB."},
	Reasons.Get("example_returned"),
	Reasons.Get("wrong_transaction"),
	Reasons.Get("took_more_than_reported"),
}

// Flags qualify the grade on a scorecard.
var Flags = Table{
	{Code: "evidence_limited", Meaning: "A flawless seller would have the same grade on this much evidence.", Fix: "Wait for more probes."},
	{Code: "low_diversity", Meaning: "The evidence comes from few wallets, or from few hours.", Fix: "Wait for more probes."},
	{Code: "outcome_unseen", Meaning: "Calls whose result we could not see have lowered its grade, or leave it without one.",
		Fix: "See the warning of the same name."},
	{Code: "stale", Meaning: "No sample is from the last 14 days.", Fix: "Ask Teppi's operator why probes have stopped."},
}

// Refusals say why package client would not let a 402 be paid. The fixes are for the buyer.
var Refusals = Table{
	{Code: "defect", Meaning: "The endpoint has a current defect.", Fix: "Buy elsewhere."},
	{Code: "unseen", Meaning: "It charged for its recent paid calls, and Teppi could see the result of none.",
		Fix: "Set AllowUnseen if you can collect its results."},
	{Code: "stale", Meaning: "Its grade rests on no recent probe, and RefuseStale is set.", Fix: "Unset RefuseStale."},
	{Code: "low_band", Meaning: "Its grade is below MinBand: by default, a D or an F.", Fix: "Set MinBand to the lowest grade that you pay."},
	{Code: "low_tier", Meaning: "Its kind of evidence is weaker than MinTier. By default, any kind counts.", Fix: "Lower MinTier."},
	{Code: "unrated", Meaning: "It has no grade, and RefuseUnrated is set. MinBand and MinTier do not apply to such a seller.",
		Fix: "Unset RefuseUnrated."},
	{Code: "other_payee", Meaning: "The payee is not the one that Teppi observed on that network.",
		Fix: "Buy elsewhere, or set AllowRotatingPayee or AllowPaidPayees."},
	{Code: "high_price", Meaning: "The price is over five times the observed one.", Fix: "Buy elsewhere, or wait for Teppi's next probe."},
	{Code: "bad_terms", Meaning: "The terms can't be read, can be read in two ways, or ask for another token.", Fix: "Buy elsewhere."},
	{Code: "untrusted", Meaning: "Teppi's answer or snapshot is altered, expired, for another question, or from a key not in force.",
		Fix: "Check your clock, and Keys if you pin the keys."},
	{Code: "unreachable",
		Meaning: "Teppi gave no answer, and RefuseUnreachable is set. By default, the 402 goes through with a warning in the log.",
		Fix:     "Try again later."},
	{Code: "over_budget", Meaning: "In PayBest, the price is over the maximum price or what is left of the budget.", Fix: "Raise them."},
	{Code: "already_paid", Meaning: "In PayBest, this host or this payee has been sent a payment already.", Fix: "None is needed."},
}
