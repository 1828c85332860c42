package findings

// TermsDefects are the faults in a seller's answer to an unpaid request. Blocks and
// SellersFault decide verdicts, so a released code's must never change.
var TermsDefects = Table{
	{Code: "not_paywalled", Blocks: "reply", Meaning: "The endpoint answers without asking for payment.",
		Fix: "If this route is for sale, answer an unpaid request with status 402 and the terms."},
	{Code: "redirected", Blocks: "reply", Meaning: "The endpoint redirects instead of quoting a price.",
		Fix: "List the final address, or answer 402 at this one."},
	{Code: "input_rejected", Blocks: "reply", Meaning: "The endpoint rejects the request before quoting a price.",
		Fix:    "Answer 402 before checking the input, and publish a method and an example that work.",
		Except: "It is the seller's fault if the request was its own example."},
	{Code: "unexpected_status", Blocks: "reply", Meaning: "The endpoint answers an unpaid request with an error instead of a price.",
		Fix:    "Answer an unpaid request with status 402 and the terms, or withdraw the listing.",
		Except: "404, 410 and 5xx are the seller's fault."},
	{Code: "no_terms", Blocks: "reply", SellersFault: true, Meaning: "The 402 holds no x402 terms.",
		Fix:    "Send v2 terms in a PAYMENT-REQUIRED header, or v1 terms as the JSON body.",
		Except: "It is no fault if it sells over another protocol."},
	{Code: "malformed_header", Blocks: "reply", SellersFault: true, Meaning: "The terms header cannot be read.",
		Fix:    "Send the whole terms object, with x402Version 1 or 2, as JSON in standard padded base64.",
		Except: "It does not block if the body has terms."},
	{Code: "empty_accepts", Blocks: "reply", SellersFault: true, Meaning: "The terms list no offer.",
		Fix:    "List at least one offer in the accepts array.",
		Except: "A sign-in challenge is no fault."},
	{Code: "no_supported_rail", Blocks: "reply", Meaning: "No offer is of a kind that this prober can pay.",
		Fix: "To be probed, add an exact offer in USDC on Base, Solana or another network that the method lists."},
	{Code: "bad_asset", Blocks: "offer", SellersFault: true,
		Meaning: "An offer's asset is missing, is not an address, or is another network's USDC.",
		Fix:     "Set asset to the address of USDC on the offer's own network."},
	{Code: "bad_amount", Blocks: "offer", SellersFault: true, Meaning: "An offer's amount is not a positive whole number of atomic units.",
		Fix:    `Write the price as a string of digits in atomic units: $0.01 is "10000".`,
		Except: "A price of zero is no fault."},
	{Code: "bad_pay_to", Blocks: "offer", SellersFault: true, Meaning: "An offer's payee is not a usable address.",
		Fix: "Set payTo to an address that you hold: 0x and 40 hex digits or, on Solana, the owner's address in base58."},
	{Code: "bad_eip712_domain", Blocks: "offer", SellersFault: true,
		Meaning: "An offer's signing domain is missing or is not the token's own.",
		Fix:     `Set extra.name to the token's own ("USD Coin" on Base, "USDC" on Base Sepolia) and extra.version to "2".`},
	{Code: "bad_facilitator", Blocks: "offer", SellersFault: true,
		Meaning: "An offer does not name the facilitator that its method of paying needs.",
		Fix:     "Copy extra.feePayer (Solana) or extra.facilitatorAddress (upto) from your facilitator's /supported route."},
	{Code: "nonstandard_encoding", Blocks: "none", SellersFault: true, Meaning: "The terms header is not in standard padded base64.",
		Fix: "Encode the header with the standard base64 alphabet and keep the padding."},
	{Code: "terms_misplaced", Blocks: "none", SellersFault: true, Meaning: "The terms are not where their version puts them.",
		Fix: "Send v2 terms in a header named PAYMENT-REQUIRED, and v1 terms as the JSON body."},
	{Code: "header_body_mismatch", Blocks: "none", SellersFault: true, Meaning: "The header and the body list different offers.",
		Fix: "Build both copies from the same offers, or send only one."},
	{Code: "nonstandard_field", Blocks: "none", SellersFault: true,
		Meaning: "A field has the other version's spelling or the wrong JSON type.",
		Fix: "Use amount and CAIP-2 networks in v2, and maxAmountRequired and short names in v1. Amounts are " +
			"strings; x402Version and maxTimeoutSeconds are numbers."},
	{Code: "missing_field", Blocks: "none", SellersFault: true, Meaning: "The terms lack a required field.",
		Fix: "Give every offer maxTimeoutSeconds, and set resource on the envelope in v2 or on each offer in v1."},
	{Code: "oversized_header", Blocks: "none", SellersFault: true,
		Meaning: "The terms header is longer than many clients and proxies accept.",
		Fix:     "Shorten the examples and schemas until the header fits in 16,384 bytes."},
	{Code: "bad_output_schema", Blocks: "none", SellersFault: true, Meaning: "The published response schema does not compile on its own.",
		Fix: "Publish a valid JSON Schema whose every $ref points inside it."},
}

// The codes of TermsWarnings.
const (
	DescriptionTooLong = "description_too_long"
	PriceTooLow        = "price_too_low"
	NoInputExample     = "no_input_example"
)

// TermsWarnings are what `teppi check` says may cost a seller its sales. They change no grade.
var TermsWarnings = Table{
	{Code: DescriptionTooLong, Meaning: "A description has over 500 characters, which Coinbase's facilitator refuses.",
		Fix:    "Shorten the description to 500 characters.",
		Format: "The description has %d characters. Coinbase's facilitator refuses more than %d."},
	{Code: PriceTooLow, Meaning: "An offer's price is under $0.001, which Coinbase's facilitator refuses.",
		Fix: "Charge at least $0.001, or use a facilitator that settles less."},
	{Code: NoInputExample, Meaning: "The route requires input, and its terms give no value for it.",
		Fix:    "Publish a request that works, with real values, in the Bazaar extension's info.input.",
		Format: "The route needs input, but publishes no example of it: %s."},
}
