package findings

// Changes are the kinds of change that /v1/changes lists, and that watchers are told of.
var Changes = Table{
	{Code: "defect_appeared", Meaning: "A defect was raised.", Format: "It now has the defect %s. %s"},
	{Code: "defect_cleared", Meaning: "A defect has ended.", Format: "It no longer has the defect %s."},
	{Code: "band_fell", Meaning: "A grade fell, or a first grade is a D or an F.", Format: "Its grade for %s fell from %s to %s."},
	{Code: "band_rose", Meaning: "A grade rose.", Format: "Its grade for %s rose from %s to %s."},
	{Code: "band_earned", Meaning: "An unrated endpoint earned an A, a B or a C.", Format: "Its grade for %s went from %s to %s."},
	{Code: "band_lapsed", Meaning: "Too little evidence is left for a grade.",
		Format: "Its grade for %s went from %s to %s, because too little evidence is left."},
	{Code: "price_changed", Meaning: "It quotes another price.", Format: "Its price has changed from %s to %s."},
	{Code: "network_defect_appeared", Meaning: "It has a new defect for buyers on one network, and not for those who name none.",
		Format: "It has the defect %s for buyers on %s. %s"},
	{Code: "network_defect_cleared", Meaning: "Such a defect no longer holds.", Format: "It no longer has the defect %s for buyers on %s."},
	{Code: PayeeChanged, Meaning: "It names another payee.", Format: "Its payee has changed from %s to %s."},
}
