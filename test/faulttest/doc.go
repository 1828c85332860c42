// Package faulttest runs three real daemons on one database, paying on an EVM chain and on
// Solana, while they are killed, Postgres restarts, commits lose their replies and the RPC
// fails. It then holds the books against what the sellers and the chains saw.
//
// The daemons have no hooks. Every fault strikes from outside: from a seller's
// handler, or from a proxy in front of Postgres or a chain.
package faulttest
