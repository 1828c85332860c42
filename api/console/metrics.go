package console

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/teppi/teppi/api/internal/vitals"
	"github.com/teppi/teppi/internal/db/health"
)

// No label takes its value from a seller, an endpoint or a wallet, so the
// number of series does not grow with the catalog.
var (
	databaseUp   = gauge("database_up", "Whether the database answered this scrape. The metrics that come from it are absent if not.")
	paused       = gauge("paused", "Whether signing is paused.")
	offline      = gauge("offline", "Whether scheduled probes wait because our own network is down.")
	capabilities = gauge("capabilities", "Endpoints that are being probed.")
	logSize      = gauge("log_size", "Documents in the public log.")
	unpublished  = gauge("entries_unpublished", "Probe results that wait for a scorecard, or are held until their wallet retires.", "state")

	processes   = gauge("processes", "Running daemons that have the role.", "role")
	problems    = gauge("problems", "Problems that the running daemons have raised.", "stops_payments")
	sellersHeld = gauge("sellers_held", "Sellers that no probe may visit for now.")

	draws        = gauge("draws_last_day", "Scheduled probes in the last 24 hours, by what became of them.", "outcome")
	inconclusive = gauge("inconclusive_last_day", "Probes in the last 24 hours that could not judge the seller.", "reason")
	overdue      = gauge("draws_overdue", "Endpoints whose scheduled probe no worker has taken.")

	queueJobs   = gauge("queue_jobs", "Unfinished jobs, and those discarded in the last hour.", "queue", "state")
	queueOldest = gauge("queue_oldest_seconds", "How long the first job in line has been ready to run.", "queue")
	queuePaused = gauge("queue_paused", "Whether the queue is paused.", "queue")

	payments       = gauge("payments_open", "Signed payments on which the chain has not had its final word.")
	reserved       = gauge("payments_open_dollars", "What the open payments reserve.")
	paymentsOldest = gauge("payments_oldest_seconds", "Age of the oldest open payment.")
	spend          = gauge("spend_dollars", "Settled or reserved in this UTC day. For sellers, it is the highest one's.", "budget")
	budget         = gauge("budget_dollars", "The limit for a UTC day.", "budget")
	refunded       = gauge("refunded_dollars", "All that sellers have sent back.")

	wallets = gauge("wallets", "Probe wallets that can pay now (eligible), wait between payments (resting), or are unfunded.",
		"network", "state")
	funds     = gauge("funds_dollars", "USDC in probe wallets and in funding wallets, and the funding wallets' gas.", "network", "kind")
	fundsDays = gauge("funds_days", "How long the USDC lasts at the week's mean spend. Absent while nothing is spent.", "network")

	chainUp     = gauge("chain_up", "Whether any RPC provider named a final block when last asked.", "network")
	chainLag    = gauge("chain_lag_seconds", "How far the final block is behind the clock.", "network")
	rpcUp       = gauge("rpc_up", "Whether the RPC URL, numbered as in the settings, answered well when last used.", "network", "endpoint")
	rpcCalls    = counter("rpc_calls_total", "JSON-RPC calls by this process.", "network", "endpoint")
	rpcFailures = counter("rpc_failures_total", "Questions from this process that the RPC URL could not answer.", "network", "endpoint")
)

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("teppi_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{gauge(name, help, labels...).desc, prometheus.CounterValue}
}

// scrape is one reading of the metrics.
type scrape []prometheus.Metric

func (s *scrape) add(m metric, value float64, labels ...string) {
	*s = append(*s, prometheus.MustNewConstMetric(m.desc, m.kind, value, labels...))
}

func (s *scrape) flag(m metric, on bool, labels ...string) {
	if on {
		s.add(m, 1, labels...)
	} else {
		s.add(m, 0, labels...)
	}
}

func (c *console) metrics(w http.ResponseWriter, r *http.Request) {
	var s scrape
	v, err := c.read(r.Context())
	s.flag(databaseUp, err == nil)
	if err == nil {
		s.addWork(v)
		s.addMoney(v)
		s.addDaemons(v.Processes)
	} else {
		c.Log.Warn("the console could not use the database", "error", err)
	}
	s.addChains(c.chains.Read(r.Context()))

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			for _, m := range s {
				out <- m
			}
		}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func (s *scrape) addDaemons(running []health.Process) {
	for _, role := range []string{health.API, health.Worker, health.Console} {
		s.add(processes, float64(health.Running(running, role)), role)
	}
	counts := map[bool]float64{true: 0, false: 0}
	for _, p := range health.Distinct(running) {
		counts[p.StopsPayments]++
	}
	for stops, n := range counts {
		s.add(problems, n, strconv.FormatBool(stops))
	}
}

func (s *scrape) addWork(v vitals.Vitals) {
	s.flag(paused, v.Paused)
	s.flag(offline, v.Offline)
	s.add(capabilities, float64(v.Capabilities))
	s.add(logSize, float64(v.LogSize))
	s.add(unpublished, float64(v.Unpublished), "waiting")
	s.add(unpublished, float64(v.Held), "held")
	s.add(sellersHeld, float64(len(v.Holds)))
	s.add(overdue, float64(v.Draws.Overdue))
	for _, t := range v.Draws.Outcomes {
		s.add(draws, float64(t.N), t.Code)
	}
	for _, t := range v.Draws.Inconclusive {
		s.add(inconclusive, float64(t.N), t.Code)
	}
	for _, q := range v.Queues {
		s.add(queueJobs, float64(q.Waiting), q.Name, "waiting")
		s.add(queueJobs, float64(q.Running), q.Name, "running")
		s.add(queueJobs, float64(q.Scheduled), q.Name, "scheduled")
		s.add(queueJobs, float64(q.Retrying), q.Name, "retrying")
		s.add(queueJobs, float64(q.Discarded), q.Name, "discarded")
		s.add(queueOldest, q.Oldest.Seconds(), q.Name)
		s.flag(queuePaused, q.Paused, q.Name)
	}
}

func (s *scrape) addMoney(v vitals.Vitals) {
	var oldest vitals.Payment
	if len(v.Payments.Oldest) > 0 {
		oldest = v.Payments.Oldest[0]
	}
	s.add(payments, float64(v.Payments.Count))
	s.add(reserved, vitals.Dollars(v.Payments.Reserved))
	s.add(paymentsOldest, oldest.Age.Seconds())

	s.add(refunded, vitals.Dollars(v.Spend.Refunded))
	dearest := vitals.Budget{Limit: v.Spend.PerSeller}
	if len(v.Spend.Sellers) > 0 {
		dearest = v.Spend.Sellers[0]
	}
	for name, b := range map[string]vitals.Budget{"probes": v.Spend.Probes, "seller": dearest, "funding": v.Spend.Funding} {
		s.add(spend, vitals.Dollars(b.Used), name)
		s.add(budget, vitals.Dollars(b.Limit), name)
	}
	for _, p := range v.Pools {
		s.add(wallets, float64(p.Eligible), p.Network, "eligible")
		s.add(wallets, float64(p.Resting), p.Network, "resting")
		s.add(wallets, float64(p.Unfunded), p.Network, "unfunded")
		s.add(funds, vitals.Dollars(p.Held), p.Network, "probe")
		s.add(funds, vitals.Dollars(p.Reserve), p.Network, "funding")
		s.add(funds, vitals.Dollars(p.Gas), p.Network, "gas")
		if days := p.DaysLeft(); days != nil {
			s.add(fundsDays, *days, p.Network)
		}
	}
}

func (s *scrape) addChains(chains []vitals.Chain) {
	for _, c := range chains {
		if c.Asked {
			s.flag(chainUp, c.Up, c.Network)
		}
		if c.Up {
			s.add(chainLag, c.Lag.Seconds(), c.Network)
		}
		for i, e := range c.Endpoints {
			number := strconv.Itoa(i + 1)
			if e.State != "unused" {
				s.flag(rpcUp, e.State == "ok", c.Network, number)
			}
			s.add(rpcCalls, float64(e.Calls), c.Network, number)
			s.add(rpcFailures, float64(e.Failures), c.Network, number)
		}
	}
}
