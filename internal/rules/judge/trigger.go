package judge

// Trigger says why a probe was made when it was.
type Trigger string

// The triggers.
const (
	// Scheduled is a probe at a random time that depended on nothing the seller or a stranger did.
	Scheduled Trigger = "scheduled"
	// ByOperator is a probe that the operator started by hand.
	ByOperator Trigger = "operator"
	// FollowUp comes after a failed paid call, until it is clear whether the seller is failing.
	FollowUp Trigger = "follow_up"
	// Recheck was asked for by a stranger.
	Recheck Trigger = "recheck"
	// AfterImport is the first unpaid request to an endpoint that a listing named.
	AfterImport Trigger = "import"
	// FreeCheck is an unpaid request between scheduled probes.
	FreeCheck Trigger = "watch"
	// Confirmation repeats an unpaid request that showed a change.
	Confirmation Trigger = "confirmation"
)

// Graded reports whether such a probe enters a scorecard. The first verifier wrote no trigger, and had only scheduled probes.
func (t Trigger) Graded() bool { return t == "" || t == Scheduled || t == ByOperator }
