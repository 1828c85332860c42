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

      - alert: TeppiDrawsNotTaken
        expr: max(teppi_draws_overdue) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No worker is taking draws
          description: Check that a process with workers is running, and that the chores queue is not paused.

      - alert: TeppiOffline
        expr: max(avg_over_time(teppi_offline[15m])) > 0.5
        labels: {severity: warning}
        annotations:
          summary: Teppi's own network seems to be down
          description: Draws wait and no seller is blamed. Check DNS, the route out and probe.proxy.

      - alert: TeppiPaymentUndecided
        expr: max(teppi_payments_oldest_seconds) > 2 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A payment has awaited the chain for {{ $value | humanizeDuration }}
          description: Its sum stays reserved. The overview names the probe; look for its job in the settlements queue.

      - alert: TeppiChainUnreachable
        expr: min by (network) (teppi_chain_up) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No RPC endpoint answers for {{ $labels.network }}
          description: Nothing is paid or settled there. The overview shows each endpoint's last error.

      - alert: TeppiChainLagging
        expr: max by (network) (teppi_chain_lag_seconds) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The final block of {{ $labels.network }} is {{ $value | humanizeDuration }} old
          description: Payments can't be decided. The node is behind, finality has stalled, or this machine's clock is wrong.

      - alert: TeppiEndpointFailing
        expr: sum by (network, endpoint) (increase(teppi_rpc_failures_total[30m])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: RPC endpoint {{ $labels.endpoint }} of {{ $labels.network }} keeps failing
          description: Any other endpoint takes over. Repair or replace this one.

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
          description: /queues/ shows each job's errors.

      - alert: TeppiFewWallets
        expr: min by (network) (teppi_wallets{state="eligible"}) < 5 and on () max(teppi_budget_dollars{budget="probes"}) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Fewer than five wallets are eligible on {{ $labels.network }}
          description: Nothing is paid there. Fund the pool, or raise wallets.max_size.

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
          summary: "{{ $value | humanizePercentage }} of the last day's draws were lost on our side"
          description: Grades rest on less evidence than planned. The overview gives the reasons.

      - alert: TeppiLeftPaused
        expr: max(teppi_paused) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Payments have been paused for six hours
          description: Paid cards go stale after 14 days without a sample. Resume in the console or with `teppi resume`.
