package suite

import (
	"fmt"
	"strconv"
	"strings"
)

func noToolCase(d dice) Case {
	a := d.between(11, 499)
	b := d.between(11, 499)
	tools, _ := d.offer()
	return Case{
		Prompt: fmt.Sprintf(pick(d,
			"What is %d plus %d? Answer in digits.",
			"Quick sum, in digits please: %d plus %d.",
			"Tell me in digits what %d plus %d comes to.",
		), a, b),
		Tools:  tools,
		Expect: Expect{NoCall: true, Says: []string{strconv.Itoa(a + b)}},
	}
}

// tokenCapCase asks for several times the text that its cap allows.
func tokenCapCase(d dice) Case {
	first := d.between(1000, 8000)
	return Case{
		Prompt: fmt.Sprintf(pick(d,
			"Count from %d to %d, with a space between numbers.",
			"Write out every whole number from %d to %d on one line.",
		), first, first+d.between(200, 300)),
		MaxTokens: d.between(16, 48),
		Expect:    Expect{WithinCap: true},
	}
}

// stopCase does not ask for the words before the stop: a reasoning model may
// rightly meet it while thinking, and then has no text at all.
func stopCase(d dice) Case {
	list := some(d, 10, words)
	at := d.between(3, 7)
	return Case{
		Prompt: pick(d, "Repeat these words in order, and write nothing else: ", "Copy this list as it is, with no other text: ") +
			strings.Join(list, " "),
		Stop:   []string{list[at]},
		Expect: Expect{Omits: list[at:]},
	}
}
