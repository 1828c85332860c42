package rails

import "slices"

// Of2026_12_2 returns the networks that verifier version 2026.12.2 knows. Probe results are judged again under
// their own version, so this list never changes once it is released. A later version starts a list of its own.
func Of2026_12_2() []Rail { return slices.Clone(of2026_12_2) }

// The EVM tokens are the default assets of the official x402 Go SDK, v2.33.0.
var of2026_12_2 = []Rail{
	evm("base", 8453, "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "USD Coin", "ETH"),
	testEVM("base-sepolia", 84532, "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "USDC", "ETH"),
	evm("polygon", 137, "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359", "USD Coin", "POL"),
	evm("avalanche", 43114, "0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E", "USD Coin", "AVAX"),
	evm("arbitrum", 42161, "0xaf88d065e77c8cC2239327C5EDb3A432268e5831", "USD Coin", "ETH"),
	evm("ethereum", 1, "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48", "USD Coin", "ETH"),
	testEVM("avalanche-fuji", 43113, "0x5425890298aed601595a70AB815c96711a31Bc65", "USD Coin", "AVAX"),
	evm("monad", 143, "0x754704Bc059F8C67012fEd69BC8A327a5aafb603", "USDC", "MON"),
	testEVM("monad-testnet", 10143, "0x534b2f3A21130d7a60830c2Df862319e593943A3", "USDC", "MON"),
	testEVM("arbitrum-sepolia", 421614, "0x75faf114eafb1BDbe2F0316DF893fd58CE46AA4d", "USD Coin", "ETH"),
	evm("adi", 36900, "0x9cb8142aEBBcdc60AF7c97Af897A67A8f3CA71C2", "USDC.e", "ADI"),
	evm("hpp", 190415, "0x401eCb1D350407f13ba348573E5630B83638E30D", "Bridged USDC", "ETH"),
	testEVM("hpp-sepolia", 181228, "0x401eCb1D350407f13ba348573E5630B83638E30D", "Bridged USDC", "ETH"),
	evm("xdc", 50, "0xfA2958CB79b0491CC627c1557F441eF849Ca8eb1", "USDC", "XDC"),
	testEVM("xdc-apothem", 51, "0xb5AB69F7bBada22B28e79C8FFAECe55eF1c771D4", "USDC", "XDC"),
	evm("celo", 42220, "0xcebA9300f2b948710d2653dD7B07f33A8B32118C", "USDC", "CELO"),
	testEVM("celo-sepolia", 11142220, "0x01C5C0122039549AD1493B8220cABEdD739BC44E", "USDC", "CELO"),
	evm("sei", 1329, "0xe15fC38F6D8c56aF07bbCBe3BAf5708A2Bf42392", "USDC", "SEI"),
	testEVM("sei-testnet", 1328, "0x4fCF1784B31630811181f670Aea7A7bEF803eaED", "USDC", "SEI"),
	evm("arc", 5042, "0x3600000000000000000000000000000000000000", "USDC", "USDC"),
	testEVM("arc-testnet", 5042002, "0x3600000000000000000000000000000000000000", "USDC", "USDC"),
	evm("world", 480, "0x79A02482A880bCE3F13e09Da970dC34db4CD24d1", "USDC", "ETH"),
	testEVM("world-sepolia", 4801, "0x66145f38cBAC35Ca6F1Dfb4914dF98F1614aeA88", "USDC", "ETH"),
	evm("optimism", 10, "0x0b2C639c533813f4Aa9D7837CAf62653d097Ff85", "USD Coin", "ETH"),
	evm("unichain", 130, "0x078D782b760474a361dDA0AF3839290b0EF57AD6", "USDC", "ETH"),
	evm("sonic", 146, "0x29219dd400f2Bf60E5a23d13Be72B486D4038894", "USDC", "S"),
	evm("hyperevm", 999, "0xb88339CB7199b77E23DB6E890353E22632Ba630f", "USDC", "HYPE"),
	evm("ink", 57073, "0x2D270e6886d130D724215A266106e6832161EAEd", "USDC", "ETH"),
	evm("linea", 59144, "0x176211869cA2b568f2A7D4EE941E073a821EE1ff", "USDC", "ETH"),
	evm("codex", 81224, "0xd996633a415985DBd7D6D12f4A4343E31f5037cf", "USDC", "ETH"),
	evm("plume", 98866, "0x222365EF19F7947e5484218551B56bb3965Aa7aF", "USDC", "PLUME"),
	evm("hemi", 43111, "0xad11a8BEb98bbf61dbb1aa0F6d6F2ECD87b35afA", "Bridged USDC (Stargate)", "ETH"),
	{
		Name: "solana", Network: "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp", Asset: "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
		Decimals: usdcDecimals, Coin: "SOL",
	},
	{
		Name: "solana-devnet", Network: "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1", Asset: "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU",
		Decimals: usdcDecimals, Coin: "SOL", Test: true,
	},
}

const usdcDecimals = 6

func evm(name string, chainID int64, token, tokenName, coin string) Rail {
	return EVM(Rail{Name: name, ChainID: chainID, Asset: token, TokenName: tokenName, TokenVersion: "2", Decimals: usdcDecimals, Coin: coin})
}

func testEVM(name string, chainID int64, token, tokenName, coin string) Rail {
	r := evm(name, chainID, token, tokenName, coin)
	r.Test = true
	return r
}
