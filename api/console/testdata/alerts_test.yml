rule_files: [../../../deploy/alerts.yml]
evaluation_interval: 5m

tests:
  - name: a sound instance raises nothing
    interval: 5m
    input_series:
      - {series: 'up{job="teppi"}', values: 1+0x80}
      - {series: 'teppi_database_up', values: 1+0x80}
      - {series: 'teppi_processes{role="worker"}', values: 1+0x80}
      - {series: 'teppi_processes{role="api"}', values: 1+0x80}
      - {series: 'teppi_problems{stops_payments="true"}', values: 0+0x80}
      - {series: 'teppi_problems{stops_payments="false"}', values: 0+0x80}
      - {series: 'teppi_draws_overdue', values: 0+0x80}
      - {series: 'teppi_offline', values: 0+0x80}
      - {series: 'teppi_payments_oldest_seconds', values: 1200+0x80}
      - {series: 'teppi_chain_up{network="n"}', values: 1+0x80}
      - {series: 'teppi_chain_lag_seconds{network="n"}', values: 1100+0x80}
      - {series: 'teppi_rpc_failures_total{network="n",endpoint="1"}', values: 3+0x80}
      - {series: 'teppi_queue_oldest_seconds{queue="cards"}', values: 2+0x80}
      - {series: 'teppi_queue_jobs{queue="cards",state="retrying"}', values: 0+0x80}
      - {series: 'teppi_wallets{network="n",state="eligible"}', values: 5+0x80}
      - {series: 'teppi_funds_days{network="n"}', values: 30+0x80}
      - {series: 'teppi_funds_dollars{network="n",kind="gas"}', values: 4+0x80}
      - {series: 'teppi_budget_dollars{budget="probes"}', values: 1+0x80}
      - {series: 'teppi_budget_dollars{budget="funding"}', values: 1+0x80}
      - {series: 'teppi_draws_last_day{outcome="paid"}', values: 80+0x80}
      - {series: 'teppi_draws_last_day{outcome="no_wallet"}', values: 20+0x80}
      - {series: 'teppi_paused', values: 0+0x80}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"}) or vector(0)
        eval_time: 390m
        exp_samples: [{labels: '{}', value: 0}]

  - name: each rule fires on its fault
    interval: 5m
    input_series:
      - {series: 'up{job="teppi"}', values: 0+0x80}
      - {series: 'teppi_database_up', values: 0+0x80}
      - {series: 'teppi_processes{role="worker"}', values: 0+0x80}
      - {series: 'teppi_processes{role="api"}', values: 0+0x80}
      - {series: 'teppi_problems{stops_payments="true"}', values: 1+0x80}
      - {series: 'teppi_problems{stops_payments="false"}', values: 1+0x80}
      - {series: 'teppi_draws_overdue', values: 3+0x80}
      - {series: 'teppi_offline', values: 1+0x80}
      - {series: 'teppi_payments_oldest_seconds', values: 9000+0x80}
      - {series: 'teppi_chain_up{network="n"}', values: 0+0x80}
      - {series: 'teppi_chain_lag_seconds{network="n"}', values: 7200+0x80}
      - {series: 'teppi_rpc_failures_total{network="n",endpoint="1"}', values: 0+5x80}
      - {series: 'teppi_queue_oldest_seconds{queue="cards"}', values: 1000+0x80}
      - {series: 'teppi_queue_jobs{queue="cards",state="retrying"}', values: 2+0x80}
      - {series: 'teppi_wallets{network="n",state="eligible"}', values: 4+0x80}
      - {series: 'teppi_funds_days{network="n"}', values: 3+0x80}
      - {series: 'teppi_funds_dollars{network="n",kind="gas"}', values: 0+0x80}
      - {series: 'teppi_budget_dollars{budget="probes"}', values: 1+0x80}
      - {series: 'teppi_budget_dollars{budget="funding"}', values: 1+0x80}
      - {series: 'teppi_draws_last_day{outcome="paid"}', values: 80+0x80}
      - {series: 'teppi_draws_last_day{outcome="no_wallet"}', values: 40+0x80}
      - {series: 'teppi_paused', values: 1+0x80}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"}) or vector(0)
        eval_time: 390m
        exp_samples: [{labels: '{}', value: 19}]

  - name: an instance that buys nothing needs no wallets or gas
    interval: 5m
    input_series:
      - {series: 'up{job="teppi"}', values: 1+0x80}
      - {series: 'teppi_wallets{network="n",state="eligible"}', values: 0+0x80}
      - {series: 'teppi_funds_dollars{network="n",kind="gas"}', values: 0+0x80}
      - {series: 'teppi_budget_dollars{budget="probes"}', values: 0+0x80}
      - {series: 'teppi_budget_dollars{budget="funding"}', values: 0+0x80}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"}) or vector(0)
        eval_time: 390m
        exp_samples: [{labels: '{}', value: 0}]

  - name: a missing scrape job is down
    interval: 5m
    input_series:
      - {series: 'teppi_paused', values: 0+0x80}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"}) or vector(0)
        eval_time: 390m
        exp_samples: [{labels: '{}', value: 1}]
