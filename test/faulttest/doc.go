// Package faulttest runs three real daemons on one database while they are
// killed, Postgres restarts, commits lose their replies and the RPC fails, and
// then holds the books against what the sellers and the chain saw.
//
// The daemons have no hooks. Every fault strikes from outside: from a seller's
// handler, or from a proxy in front of Postgres or the chain.
package faulttest
