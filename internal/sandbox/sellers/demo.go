package sellers

import (
	"net/http"
	"time"
)

const (
	quickDelay = 10 * time.Millisecond
	usualDelay = 15 * time.Millisecond
)

// Demo returns the ten sellers of `teppi demo`. How often each is probed, and
// whether it is paid, is the prober's choice.
func Demo() []Seller {
	return completed(
		Seller{Name: "honest", Delay: quickDelay, Product: Weather},
		Seller{Name: "thin", Delay: quickDelay, Product: Rates, Version: 1, Price: 5000},
		Seller{Name: "no-schema", Delay: usualDelay, Product: Weather, Version: 1, Price: 2000, NoSchema: true},
		Seller{Name: "free-only", Delay: usualDelay, Product: Rates},
		Seller{Name: "thief", Delay: usualDelay, Product: WordCount, Behaviour: Behaviour{Paid: charged(sendJunk)}},
		Seller{Name: "refuser", Delay: usualDelay, Product: Rates, Price: 5000, Behaviour: Behaviour{Paid: refuseEverySecond}},
		Seller{Name: "newcomer", Delay: usualDelay, Product: WordCount, Price: 1000},
		Seller{Name: "flaky", Delay: usualDelay, Product: Weather, Version: 1, Price: 3000, Behaviour: Behaviour{Unpaid: failEveryThird}},
		Seller{Name: "slow", Delay: 3 * usualDelay, Product: WordCount, Price: 5000, Behaviour: Behaviour{Paid: dawdle}},
		Seller{Name: "price-swing", Delay: usualDelay, Product: Rates, Price: 8000, Behaviour: Behaviour{Unpaid: swingPrice}},
	)
}

// charged takes the money and only then does the rest.
func charged(then func(*Call)) func(*Call) {
	return func(c *Call) {
		if c.Charge() {
			then(c)
		}
	}
}

// dawdle triples the time that settling takes as well, since on a busy machine
// that dwarfs any delay.
func dawdle(c *Call) {
	began := time.Now()
	if c.Charge() {
		time.Sleep(2 * (c.verifying + time.Since(began)))
		c.Deliver()
	}
}

// sendJunk is well-formed JSON, and no error, that fits no product's schema.
func sendJunk(c *Call) { c.Respond(http.StatusOK, jsonType, []byte(`{"result":"thank you"}`)) }

func refuseEverySecond(c *Call) {
	if c.N%2 == 0 {
		c.Fail(http.StatusInternalServerError, "the upstream source failed")
		return
	}
	c.Sell()
}

// failEveryThird is down for every third handshake, in two ways by turns.
func failEveryThird(c *Call) {
	switch c.N % 6 {
	case 3:
		c.Fail(http.StatusServiceUnavailable, "down for maintenance")
	case 0:
		c.Drop()
	}
}

// swingPrice quotes the whole price, a half, a quarter, and round again, so
// that two quotes in three are below the one before.
func swingPrice(c *Call) { c.Quote.Price >>= (c.N - 1) % 3 }
