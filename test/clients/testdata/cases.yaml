# The decisions that the Go, TypeScript and Python clients must all make. The expected outcomes are model-labelled.
#
# A case buys from its first seller through the guard or, if its purchase has a budget, calls payBest, which finds its sellers in order.
# The wallet pays the last offer that it is shown. A case of the guard in which Teppi is sound runs again from a snapshot.
#
#   policy          the client's options
#   pin             the one key that the client pins
#   fault, signer   how Teppi misbehaves (see instance_test.go), and the key that it signs with
#   sellers         what each does, and what Teppi knows of it (see world_test.go)
#   query           what is added to the URL
#   find, purchase  payBest's arguments, and how the payer behaves (see driver_test.go)
#   want            the error, whether the client logged a warning, each payment that reached a seller, and payBest's outcome
#   asked, shown    if given, the questions that Teppi was asked, and the prices in each copy of the terms that the wallet saw
#   says            a part of the error's message
#   status          a status other than 200, and a part of that response's body in `response`

define:
  # Rails, as Teppi saw them
  - &base {network: "eip155:8453", method: eip3009, asset: &usdc "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", decimals: 6, pay_to: "0xaa", atomic: "1000"}
  - &solana {network: &mainnet "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp", method: solana, asset: EPjF, decimals: 6, pay_to: SoLa, atomic: "2000"}
  - &permit2 {<<: *base, method: permit2, pay_to: "0xcc", atomic: "3000"}
  - &upto {<<: *base, method: upto, atomic: "50000"}
  - &wei {network: "eip155:56", method: eip3009, asset: "0x18", decimals: 18, pay_to: "0xaa", atomic: "1000000000000000"}
  # Offers, as a seller makes them
  - &usual {scheme: exact, network: "eip155:8453", asset: *usdc, payTo: "0xaa", amount: "1000"}
  - &diverted {<<: *usual, payTo: "0xbb", amount: "999"}
  - &onSolana {scheme: exact, network: *mainnet, asset: EPjF, payTo: SoLa, amount: "2000"}
  - &onPolygon {<<: *usual, network: "eip155:137", asset: "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359"}
  - &inWei {scheme: exact, network: "eip155:56", asset: "0x18", payTo: "0xaa", amount: "1000000000000000"}
  # Advice
  - &good {band: A, tier: OUTCOME_VERIFIED, rails: [*base]}
  - &both {<<: *good, rails: [*base, *solana]}
  - &thief {band: UNRATED, defects: [kept_money], defects_elsewhere: [kept_money], rails: [{<<: *base, defects: [kept_money]}]}
  - &brokenOnSolana {<<: *good, rails: [*base, {<<: *solana, defects: [not_delivering]}]}
  - &rotating {<<: *good, rails: [{<<: *base, payee_rotates: true}, *solana]}
  # Sellers
  - &a {host: a, path: /x, advice: *good, offers: [*usual]}
  - &b {host: b, path: /x, advice: {<<: *good, rails: [{<<: *base, pay_to: "0xb1", atomic: "2000"}]}, offers: [{<<: *usual, payTo: "0xb1", amount: "2000"}]}
  - &c {host: c, path: /x, advice: {<<: *good, rails: [{<<: *base, pay_to: "0xc1"}]}, offers: [{<<: *usual, payTo: "0xc1"}]}
  - &fails {<<: *a, paid: "500"}
  # Outcomes
  - &paid {paid: [a 1000]}
  - &badTerms {error: refused bad_terms}
  - &otherPayee {error: refused other_payee}
  - &highPrice {error: refused high_price}
  - &untrusted {error: refused untrusted}
  - &fellBack {paid: [a 1000, b 2000], spent: "0.003", attempts: [a $0.001 failed, b $0.002 delivered]}

cases:
  # The seller's record
  - {name: an A, sellers: [*a], want: *paid}
  - {name: a C, sellers: [{<<: *a, advice: {<<: *good, band: C}}], want: *paid}
  - {name: a D, sellers: [{<<: *a, advice: {<<: *good, band: D}}], want: {error: refused low_band}}
  - {name: an F, sellers: [{<<: *a, advice: {<<: *good, band: F}}], want: {error: refused low_band}}
  - {name: a D that is allowed, policy: {min_band: D}, sellers: [{<<: *a, advice: {<<: *good, band: D}}], want: *paid}
  - {name: a B under an A, policy: {min_band: A}, sellers: [{<<: *a, advice: {<<: *good, band: B}}], want: {error: refused low_band}}
  - {name: a free tier, sellers: [&free {<<: *a, advice: {<<: *good, tier: LIVENESS_VERIFIED}}], want: *paid}
  - {name: a free tier under a paid one, policy: {min_tier: DELIVERY_VERIFIED}, sellers: [*free], want: {error: refused low_tier}}
  - {name: a defect before any grade, sellers: [{<<: *a, advice: *thief}], want: {error: refused defect}}
  - {name: a defect and no terms, sellers: [{<<: *a, advice: *thief, offers: []}], want: {error: refused defect}}
  - {name: a warning, sellers: [{<<: *a, advice: {<<: *good, warnings: [price_rose]}}], want: *paid}
  - {name: an unknown seller, policy: {min_band: A}, sellers: [&unknown {<<: *a, advice: null}], want: *paid}
  - {name: an unknown seller that is refused, policy: {refuse_unrated: true}, sellers: [*unknown], want: {error: refused unrated}}
  - {name: a stale card, sellers: [&stale {<<: *a, advice: {<<: *good, stale: true}}], want: *paid}
  - {name: a stale card that is refused, policy: {refuse_stale: true}, sellers: [*stale], want: {error: refused stale}}
  - {name: unseen results, sellers: [&unseen {<<: *a, advice: {<<: *good, unseen: true}}], want: {error: refused unseen}}
  - {name: unseen results that are allowed, policy: {allow_unseen: true}, sellers: [*unseen], want: *paid}
  - {name: a redirect to a thief, sellers: [{<<: *b, moved_to: a}, {<<: *a, advice: *thief}], want: {error: refused defect}}
  - name: a thief that names another's URL
    sellers: [{<<: *a, advice: *thief, offers: [{<<: *usual, resource: "http://b.localhost/x"}]}, *b]
    want: {error: refused defect}

  # The payee
  - {name: another payee, sellers: [&diverts {<<: *a, offers: [*diverted]}], want: *otherPayee, says: "0xbb"}
  - {name: unrated with another payee, sellers: [{<<: *diverts, advice: {band: UNRATED, rails: [*base]}}], want: *otherPayee}
  - {name: the payee in capitals, sellers: [{<<: *a, offers: [{<<: *usual, payTo: "0XAA"}]}], want: *paid}
  - {name: a rotating payee, sellers: [&rotates {<<: *diverts, advice: *rotating}], want: *otherPayee}
  - {name: a rotating payee that is allowed, policy: &rotation {allow_rotating_payee: true}, sellers: [*rotates], want: {paid: [a 999]}}
  - {name: a new payee that does not rotate, policy: *rotation, sellers: [*diverts], want: *otherPayee}
  - {name: a payee that rotates on another rail, policy: *rotation, sellers: [{<<: *rotates, offers: [{<<: *onSolana, payTo: Else}]}], want: *otherPayee}
  - {name: a rotating payee at a high price, policy: *rotation, sellers: [{<<: *rotates, offers: [{<<: *diverted, amount: "5001"}]}], want: *highPrice}
  - {name: a payee that Teppi paid, sellers: [&paidBefore {<<: *diverts, advice: {<<: *good, paid_payees: ["0xbb"]}}], want: *otherPayee}
  - {name: a payee that Teppi paid and is allowed, policy: {allow_paid_payees: true}, sellers: [*paidBefore], want: {paid: [a 999]}}
  - {name: a payee that Teppi never paid, policy: {allow_paid_payees: true}, sellers: [*diverts], want: *otherPayee}

  # The price
  - {name: five times the price, sellers: [{<<: *a, offers: [{<<: *usual, amount: "5000"}]}], want: {paid: [a 5000]}}
  - {name: one unit more, sellers: [{<<: *a, offers: [{<<: *usual, amount: "5001"}]}], want: *highPrice}
  - {name: a price past 64 bits, sellers: [{<<: *a, offers: [{<<: *usual, amount: "18446744073709551617"}]}], want: *highPrice}
  - {name: a high price under v1's name, sellers: [{<<: *a, offers: [{<<: *usual, maxAmountRequired: 9000}]}], want: *highPrice}
  - {name: a high price in snake case, sellers: [{<<: *a, offers: [{<<: *usual, max_amount_required: "9000"}]}], want: *highPrice}
  - {name: a price with an exponent, sellers: [{<<: *a, offers: [{<<: *usual, amount: "1e9"}]}], want: *badTerms}
  - {name: a price in hex, sellers: [{<<: *a, offers: [{<<: *usual, amount: "0xffffff"}]}], want: *badTerms}
  - {name: a price below zero, sellers: [{<<: *a, offers: [{<<: *usual, amount: "-1"}]}], want: *badTerms}
  - {name: a price in a list, sellers: [{<<: *a, offers: [{<<: *usual, amount: ["9000"]}]}], want: *badTerms}
  - {name: no price, sellers: [{<<: *a, offers: [{<<: *usual, amount: null}]}], want: *badTerms}

  # Networks, tokens and schemes
  - name: each network is asked about
    sellers: [{<<: *a, advice: *both, offers: [*usual, *onSolana, *usual]}]
    want: *paid
    asked: [GET /x, "GET /x eip155:8453", "GET /x solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp"]
    shown: [1000 2000 1000]
  - {name: Solana, sellers: [&sol {<<: *a, advice: *both, offers: [*onSolana]}], want: {paid: [a 2000]}}
  - {name: Solana by its short name, sellers: [{<<: *sol, offers: [{<<: *onSolana, network: solana}]}], want: {paid: [a 2000]}}
  - {name: a Solana payee in another case, sellers: [{<<: *sol, offers: [{<<: *onSolana, payTo: sola}]}], want: *otherPayee}
  - {name: a Solana token in another case, sellers: [{<<: *sol, offers: [{<<: *onSolana, asset: epjf}]}], want: *badTerms}
  - name: a paid Solana payee in another case
    policy: {allow_paid_payees: true}
    sellers: [{<<: *sol, advice: {<<: *both, paid_payees: [ElSe]}, offers: [{<<: *onSolana, payTo: else}]}]
    want: *otherPayee
  - {name: broken on Solana only, sellers: [{<<: *a, advice: *brokenOnSolana, offers: [*usual, *onSolana]}], want: *paid, shown: ["1000"]}
  - {name: broken where it is offered, sellers: [{<<: *sol, advice: *brokenOnSolana}], want: {error: refused defect}}
  - {name: broken under a short name, sellers: [{<<: *a, advice: *brokenOnSolana, offers: [{<<: *onSolana, network: solana}]}], want: {error: refused defect}}
  - name: broken on Base only
    sellers: [{<<: *a, advice: {<<: *good, defects: [not_delivering], rails: [{<<: *base, defects: [not_delivering]}, *solana]}, offers: [*onSolana, *usual]}]
    want: {paid: [a 2000]}
  - {name: a thief on a new network, sellers: [{<<: *a, advice: *thief, offers: [*onPolygon]}], want: {error: refused defect}}
  - {name: a thief on a network with no valid name, sellers: [{<<: *a, advice: *thief, offers: [{<<: *usual, network: "base !"}]}], want: {error: refused defect}}
  - {name: USDC on a new network, sellers: [{<<: *a, offers: [*onPolygon]}], want: *paid}
  - {name: another payee on a new network, sellers: [{<<: *a, offers: [{<<: *onPolygon, payTo: "0xbb"}]}], want: *otherPayee}
  - {name: a high price on a new network, sellers: [{<<: *a, offers: [{<<: *onPolygon, amount: "5001"}]}], want: *highPrice}
  - {name: another token, sellers: [{<<: *a, offers: [{<<: *usual, asset: "0xdd"}]}], want: *badTerms}
  - {name: eighteen decimals, sellers: [&fine {<<: *a, advice: {<<: *good, rails: [*base, *wei]}, offers: [*inWei]}], want: {paid: [a 1000000000000000]}}
  - {name: eighteen decimals and one unit too many, sellers: [{<<: *fine, offers: [{<<: *inWei, amount: "5000000000000001"}]}], want: *highPrice}
  - {name: that amount of a token with six, sellers: [{<<: *fine, offers: [{<<: *usual, amount: "1000000000000000"}]}], want: *highPrice}
  - {name: that token's address on a new network, sellers: [{<<: *a, advice: {<<: *good, rails: [*wei]}, offers: [{<<: *inWei, network: "eip155:1"}]}], want: *badTerms}
  - name: one address with different decimals on two networks
    sellers: [{<<: *a, advice: {<<: *good, rails: [*wei, {<<: *base, asset: "0x18"}]}, offers: [{<<: *inWei, network: base}]}]
    want: *highPrice
  - name: Permit2 with a payee of its own
    sellers: [{<<: *a, advice: {<<: *good, rails: [*base, *permit2]}, offers: [*usual, {<<: *usual, payTo: "0xcc", amount: "3000", extra: {assetTransferMethod: permit2}}]}]
    want: {paid: [a 3000]}
  - {name: upto beside exact, sellers: [&metered {<<: *a, advice: {<<: *good, rails: [*base, *upto]}, offers: [&ceiling {<<: *usual, scheme: upto, amount: "50000"}]}], want: {paid: [a 50000]}}
  - {name: upto under a short name, sellers: [{<<: *metered, offers: [{<<: *ceiling, network: base}]}], want: {paid: [a 50000]}}
  - {name: a high ceiling, sellers: [{<<: *metered, offers: [{<<: *ceiling, amount: "250001"}]}], want: *highPrice}
  - {name: the ceiling as an exact price, sellers: [{<<: *metered, offers: [{<<: *ceiling, scheme: exact}]}], want: *highPrice}
  - {name: a rail that is no longer offered, sellers: [{<<: *sol, advice: {<<: *good, rails: [*base, {<<: *solana, pay_to: "", atomic: ""}]}}], want: *otherPayee}

  # Where the terms are, and what the payer is shown
  - {name: good terms in the body, sellers: [{<<: *a, in: body}], want: *paid}
  - {name: good terms in gzip, sellers: [{<<: *a, in: gzip}], want: *paid}
  - {name: another payee in the body, sellers: [{<<: *diverts, in: body}], want: *otherPayee}
  - {name: another payee in gzip, sellers: [{<<: *diverts, in: gzip}], want: *otherPayee}
  - {name: another payee in bare JSON, sellers: [{<<: *diverts, in: bare}], want: *otherPayee}
  - {name: another payee only in the body, sellers: [{<<: *a, body: '{"accepts":[{"payTo":"0xbb"}]}'}], want: *otherPayee}
  - {name: another payee after a byte order mark, sellers: [{<<: *a, body: "\uFEFF{\"accepts\":[{\"payTo\":\"0xbb\"}]}"}], want: *otherPayee}
  - {name: another payee under an escaped name, sellers: [{<<: *a, body: '{"\u0061ccepts":[{"payTo":"0xbb"}]}'}], want: *otherPayee}
  - {name: bad offers in a header, sellers: [&mixed {<<: *a, offers: [*diverted, *usual, {<<: *usual, amount: "9000"}, 7]}], want: *paid, shown: ["1000"]}
  - {name: bad offers in the body, sellers: [{<<: *mixed, in: body}], want: *paid, shown: ["1000"]}
  - {name: bad offers in gzip, sellers: [{<<: *mixed, in: gzip}], want: *paid, shown: ["1000"]}
  - {name: two payees in one offer, sellers: [{<<: *a, offers: [{<<: *diverted, PAYTO: "0xaa"}]}], want: *badTerms}
  - {name: another payee in snake case, sellers: [{<<: *a, offers: [{<<: *usual, pay_to: "0xbb"}]}], want: *badTerms}
  - {name: the same payee in snake case, sellers: [{<<: *a, offers: [{<<: *usual, pay_to: "0xaa"}]}], want: *paid}
  - {name: one name twice, sellers: [{<<: *a, body: '{"accepts":[{"payTo":"0xaa","amount":"1","payTo":"0xbb"}]}'}], want: *badTerms}
  - {name: two lists of offers, sellers: [{<<: *a, body: '{"Accepts":[],"accepts":[]}'}], want: *badTerms}
  - {name: no terms, sellers: [{<<: *a, offers: [], body: pay up}], want: *badTerms}
  - {name: terms past the limit, sellers: [{<<: *a, in: gzip, padding: 4194304}], want: *badTerms}
  - {name: a failed settlement, sellers: [{<<: *a, paid: "402"}], want: *paid, status: 402, response: "{}"}
  - {name: bad terms after a payment, sellers: [{<<: *a, paid: "402", again: [*diverted]}], want: *paid, status: 402, response: not paying again}

  # What Teppi is told
  - {name: no query, sellers: [{<<: *a, path: /a%2Fb}], query: "?key=secret#top", want: *paid, asked: [GET /a%2Fb, "GET /a%2Fb eip155:8453"]}
  - {name: a query, policy: {send_query: true}, sellers: [*a], query: "?q=1", want: *paid, asked: ["GET /x?q=1", "GET /x?q=1 eip155:8453"]}
  - {name: nothing without a 402, sellers: [{<<: *a, advice: *thief, free: true}], asked: []}

  # Whom the client believes
  - {name: an altered answer, fault: altered, sellers: [*a], want: *untrusted}
  - {name: an unsigned name in another case, fault: unsigned_name, sellers: [*a], want: *untrusted}
  - {name: an unlisted key, signer: forged, sellers: [*a], want: *untrusted}
  - {name: a retired key, signer: old, sellers: [*a], want: *untrusted}
  - {name: the key for cards, signer: card, sellers: [*a], want: *untrusted}
  - {name: a key that is not pinned, pin: own, sellers: [*a], want: *untrusted}
  - {name: a pinned key, pin: own, signer: own, sellers: [*a], want: *paid}
  - {name: another URL's answer, fault: other_url, sellers: [*a], want: *untrusted}
  - {name: another method's answer, fault: other_method, sellers: [*a], want: *untrusted}
  - {name: another payee's answer, fault: other_payee, sellers: [*a], want: *untrusted}
  - {name: another network's answer, fault: other_network, sellers: [*a], want: *untrusted}
  - {name: another kind of document, fault: other_schema, sellers: [*a], want: *untrusted}
  - {name: an expired answer, fault: expired, sellers: [*a], want: *untrusted}
  - {name: no Teppi at the origin, fault: "404", sellers: [*a], want: *untrusted}
  - {name: no connection, fault: down, sellers: [*a], want: {<<: *paid, warned: true}}
  - {name: overload, fault: "429", sellers: [*a], want: {<<: *paid, warned: true}}
  - {name: no connection that is refused, fault: down, policy: &closed {refuse_unreachable: true}, sellers: [*a], want: {error: refused unreachable}}
  - {name: overload that is refused, fault: "503", policy: *closed, sellers: [*a], want: {error: refused unreachable}}

  # payBest falls back
  - {name: the best delivers, purchase: &dollar {budget: "1"}, sellers: [*a, *b], want: &first {<<: *paid, spent: "0.001", attempts: [a $0.001 delivered]}}
  - {name: after an error, purchase: *dollar, sellers: [*fails, *b, *c], want: *fellBack}
  - {name: after a dropped connection, purchase: *dollar, sellers: [{<<: *a, paid: drop}, *b], want: *fellBack}
  - {name: after a second 402, purchase: *dollar, sellers: [{<<: *a, paid: "402", again: [*usual]}, *b], want: *fellBack}
  - {name: after goods that are not accepted, purchase: {budget: "1", accept: goods}, sellers: [{<<: *a, paid: junk}, *b], want: *fellBack}
  - name: a seller that hangs
    purchase: {budget: "1", timeout_ms: 2000}
    sellers: [{<<: *a, paid: hang}]
    want: &lost {<<: *paid, spent: "0.001", attempts: [a $0.001 failed]}
  - {name: a result at another URL, purchase: *dollar, sellers: [{<<: *a, paid: "303"}, *b], want: *first}
  - {name: a seller that asks for nothing, purchase: *dollar, sellers: [{<<: *a, free: true}], want: {spent: "0", attempts: [a $0 delivered]}}
  - {name: nobody is found, purchase: *dollar, sellers: [*unknown], want: {spent: "0"}}
  - {name: a candidate is passed over, purchase: {budget: "1", skip: b}, sellers: [*b, *a], want: *first}
  - name: a host that Python's httpx can't decode does not end the purchase
    purchase: {budget: "1", skip: xn--ls8h}
    sellers: [*fails, {<<: *c, host: xn--ls8h}, *b]
    want: *fellBack
  - {name: a candidate with no offer, purchase: *dollar, sellers: [{<<: *b, advice: {band: UNRATED}}, *a], want: *first}
  - name: the policy holds, and only a paid failure is rechecked
    purchase: {budget: "1", recheck: true}
    sellers: [{<<: *c, advice: {<<: *good, band: F}}, *fails, *b]
    want: {<<: *fellBack, attempts: [c $0 refused low_band, a $0.001 failed rechecked, b $0.002 delivered]}
  - {name: no list to buy from, fault: down, purchase: *dollar, sellers: [*a], want: {error: unreachable}}
  - {name: an altered list, fault: altered, purchase: *dollar, sellers: [*a], want: {error: untrusted}}

  # payBest keeps its budget
  - {name: the last unit is spendable, purchase: {budget: "0.003"}, sellers: [*fails, *b], want: *fellBack}
  - name: a failed call counts as spent
    purchase: {budget: "0.002999"}
    sellers: [*fails, *b, *c]
    want: {paid: [a 1000, c 1000], spent: "0.002", attempts: [a $0.001 failed, b $0 refused over_budget, c $0.001 delivered]}
  - {name: a budget of nothing, purchase: {budget: "0"}, sellers: [*a], want: &tooDear {spent: "0", attempts: [a $0 refused over_budget]}}
  - {name: a price that rose past the budget, purchase: {budget: "0.002"}, sellers: [&rose {<<: *a, offers: [{<<: *usual, amount: "2001"}]}], want: *tooDear}
  - {name: a price that rose past the maximum, find: {max_price: "0.002"}, purchase: *dollar, sellers: [*rose], want: *tooDear}
  - {name: the price that is really asked counts, purchase: *dollar, sellers: [*rose], want: {paid: [a 2001], spent: "0.002001", attempts: [a $0.002001 delivered]}}
  - {name: a dear offer is taken out, purchase: {budget: "0.0015"}, sellers: [&two {<<: *a, advice: *both, offers: [*usual, *onSolana]}], want: *first}
  - {name: the dearest offer shown counts, purchase: *dollar, sellers: [{<<: *two, offers: [*onSolana, *usual]}], want: {<<: *paid, spent: "0.002", attempts: [a $0.002 delivered]}}
  - {name: only the network asked for is paid, find: {network: "eip155:8453"}, purchase: *dollar, sellers: [*two], want: *first}
  - {name: the whole ceiling of upto counts, purchase: *dollar, sellers: [*metered], want: {paid: [a 50000], spent: "0.05", attempts: [a $0.05 delivered]}}
  - {name: a ceiling past the budget, purchase: {budget: "0.049"}, sellers: [*metered], want: *tooDear}
  - name: eighteen decimals are rounded up
    purchase: *dollar
    sellers: [&weiMore {<<: *fine, offers: [{<<: *inWei, amount: "1000000000000001"}]}]
    want: {paid: [a 1000000000000001], spent: "0.001001", attempts: [a $0.001001 delivered]}
  - {name: eighteen decimals past the budget, purchase: {budget: "0.001"}, sellers: [*weiMore], want: *tooDear}
  - name: a short name does not borrow another network's decimals
    purchase: {budget: "0.002"}
    sellers: [{<<: *a, advice: {<<: *good, rails: [{<<: *base, asset: "0x18"}, *wei]}, offers: [{<<: *inWei, network: base, amount: "5000"}]}]
    want: *tooDear
  - name: a scheme that may take a deposit
    purchase: *dollar
    sellers: [{<<: *a, offers: [{<<: *usual, scheme: batch-settlement}]}]
    want: &unpriced {spent: "0", attempts: [a $0 refused bad_terms]}
  - {name: a token with no price in dollars, purchase: *dollar, sellers: [{<<: *a, offers: [*onPolygon]}], want: *unpriced}
  - {name: the budget holds while Teppi is down, fault: down_after_find, purchase: {budget: "0.002"}, sellers: [*rose], want: {<<: *tooDear, warned: true}}
  - name: the budget holds after a redirect to an unknown seller
    purchase: {budget: "0.002"}
    sellers: [{<<: *a, moved_to: z}, {<<: *rose, host: z, advice: null}]
    want: *tooDear
  - {name: a payment before any 402, purchase: {budget: "1", payer: unprompted}, sellers: [*a], want: *unpriced}
  - {name: a payment after its turn, purchase: {budget: "0.002", payer: late}, sellers: [*a, *b], want: {spent: "0", attempts: [a $0 failed, b $0 failed]}}
  - {name: a payer that avoids the guard, purchase: {budget: "1", payer: bypasses}, sellers: [*fails, *b], want: {<<: *paid, error: bypassed}}

  # payBest pays no seller twice
  - name: a payer that tries again
    purchase: {budget: "1", payer: retries}
    sellers: [*fails, *b]
    want: {<<: *fellBack, attempts: [a $0.001 refused already_paid, b $0.002 delivered]}
  - {name: a second route on the host, purchase: *dollar, sellers: [*fails, {<<: *c, host: a, path: /y}, *b], want: *fellBack}
  - name: the payee on a second host
    purchase: *dollar
    sellers: [*fails, {<<: *a, host: c}, *b]
    want: &once {<<: *fellBack, attempts: [a $0.001 failed, c $0 refused already_paid, b $0.002 delivered]}
  - {name: the payee beside another on a second host, purchase: *dollar, sellers: [*fails, {<<: *sol, host: c}, *b], want: *once}
  - name: the payee beside a rotating one
    policy: *rotation
    purchase: *dollar
    sellers: [*fails, {<<: *c, advice: {<<: *good, rails: [{<<: *base, pay_to: "0xc1", payee_rotates: true}]}, offers: [*diverted, *usual]}, *b]
    want: *once
  - {name: a redirect to the seller that was paid, purchase: *dollar, sellers: [*fails, {<<: *c, moved_to: a}, *b], want: *once}
