package verify

var OnThisMachine = onThisMachine
