package transcript

// Ending says how an exchange ended.
type Ending string

// The ways in which an exchange can end.
const (
	Complete       Ending = "complete"
	TimedOut       Ending = "timed_out"
	Cut            Ending = "cut" // no connection, a dropped one, or not HTTP
	TooLarge       Ending = "too_large"
	AddressRefused Ending = "address_refused" // by our dial guard
	OurFailure     Ending = "our_failure"     // our machine or our network
)
