# Prometheus alert rules. They expect the operator listener to be scraped by a
# job named "teppi". Every process reports the same database, so the rules take
# the max or min over instances and fire once.
groups:
  - name: teppi
    rules:
      - alert: TeppiDown
        expr: up{job="teppi"} == 0 or absent(up{job="teppi"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Teppi can't be scraped
          description: Check the process, api.operator_listen and the bearer token.

      - alert: TeppiDatabaseDown
        expr: teppi_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't read Postgres"
          description: Nothing is signed or published until it is back. The log has the error.

      - alert: TeppiNoWorker
        expr: max(teppi_processes{role="worker"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is running
          description: Nothing is probed, paid or settled. Start `teppi serve` with the worker role; its log says why it stopped.

      - alert: TeppiNoAPI
        expr: max(teppi_processes{role="api"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No process serves the public API
          description: Buyers get no answer from /v1/check. Start `teppi serve` with the api role.

      - alert: TeppiPaymentsStopped
        expr: max(teppi_problems{stops_payments="true"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A daemon has stopped paying because of a problem
          description: The console's overview and `teppi doctor` name the problem and its fix.

      - alert: TeppiProblem
        expr: max(teppi_problems{stops_payments="false"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A daemon has raised a problem
          description: The console's overview and `teppi doctor` name the problem and its fix.

      - alert: TeppiDrawsNotTaken
        expr: max(teppi_draws_overdue) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No worker is starting the scheduled probes
          description: Check that a process with workers is running, and that the maintenance queue, named "chores", is not paused.

      - alert: TeppiOffline
        expr: max(avg_over_time(teppi_offline[15m])) > 0.5
        labels: {severity: warning}
        annotations:
          summary: Teppi's own network seems to be down
          description: Scheduled probes wait, and no seller is blamed. Check DNS, outbound connectivity and probe.proxy.

      - alert: TeppiPaymentUndecided
        expr: max(teppi_payments_oldest_seconds) > 2 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The outcome of a payment is still unknown after {{ $value | humanizeDuration }}
          description: Its amount stays reserved in the budget. The console's overview names the probe; look for its job in the settlements queue.

      - alert: TeppiChainUnreachable
        expr: min by (network) (teppi_chain_up) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No RPC endpoint answers for {{ $labels.network }}
          description: Teppi can't pay or confirm payments there. The console's overview shows each endpoint's last error.

      - alert: TeppiChainLagging
        expr: max by (network) (teppi_chain_lag_seconds) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The final block of {{ $labels.network }} is {{ $value | humanizeDuration }} old
          description: Teppi can't tell which payments settled. The node is behind, finality has stalled, or this machine's clock is wrong.

      - alert: TeppiEndpointFailing
        expr: sum by (network, endpoint) (increase(teppi_rpc_failures_total[30m])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: RPC endpoint {{ $labels.endpoint }} of {{ $labels.network }} keeps failing
          description: Teppi uses the network's other RPC endpoints, if it has any. Repair or replace this one.

      - alert: TeppiQueueBehind
        expr: max by (queue) (teppi_queue_oldest_seconds) > 900
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A job has waited {{ $value | humanizeDuration }} in the {{ $labels.queue }} queue
          description: Resume the queue if it is paused, or add workers.

      - alert: TeppiJobsFailing
        expr: sum by (queue) (max by (queue, state) (teppi_queue_jobs{state=~"retrying|discarded"})) > 0
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: Jobs keep failing in the {{ $labels.queue }} queue
          description: The console shows each job's errors, at /queues/.

      - alert: TeppiFewWallets
        expr: min by (network) (teppi_wallets{state="eligible"}) < 5 and on () max(teppi_budget_dollars{budget="probes"}) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Fewer than five wallets can pay now on {{ $labels.network }}
          description: Teppi pays nothing there until five can. Fund the probe wallets, or raise wallets.max_size.

      - alert: TeppiFundsLow
        expr: min by (network) (teppi_funds_days) < 7
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Funds on {{ $labels.network }} last {{ $value | printf "%.1f" }} more days
          description: Send USDC to a funding wallet; `teppi wallets status` lists them.

      - alert: TeppiGasLow
        expr: min by (network) (teppi_funds_dollars{kind="gas"}) < 0.25 and on () max(teppi_budget_dollars{budget="funding"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The funding wallets on {{ $labels.network }} are nearly out of gas
          description: Top-ups stop without it. Send the network's coin to a funding wallet.

      - alert: TeppiDrawsLost
        expr: |
          sum(max by (outcome) (teppi_draws_last_day{outcome=~"missed|no_wallet|budget_spent|chain_unreachable"}))
            / sum(max by (outcome) (teppi_draws_last_day)) > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last day's scheduled probes were missed, or lacked a wallet, a budget or an RPC"
          description: Grades rest on less evidence than planned. The console's overview gives the reasons.

      - alert: TeppiLeftPaused
        expr: max(teppi_paused) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Payments have been paused for six hours
          description: A grade is flagged as stale after 14 days without a paid probe. Resume in the console or with `teppi resume`.
