// Package rails tests a whole installation against the official x402 sellers and facilitators, on every rail.
package rails
