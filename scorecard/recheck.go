package scorecard

// RecheckRequest is the body of POST /v1/recheck. It carries no rating: nothing that a caller says is evidence.
type RecheckRequest struct {
	URL string `json:"url"`
	// Method, if empty, is whichever the catalog has for the URL, GET first.
	Method string `json:"method,omitempty"`
}

// Recheck says what will come of a RecheckRequest.
type Recheck struct {
	// CapabilityID is nil for a URL that Teppi does not know.
	CapabilityID *string `json:"capability_id"`
	// Handshake means that an unpaid request will be made now.
	Handshake bool `json:"handshake"`
	// Paid means that a paid call is to follow within the hour, if the budget for rechecks allows.
	Paid bool `json:"paid"`
	// Says puts that in words.
	Says string `json:"says"`
}
