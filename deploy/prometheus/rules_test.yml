# promtool test rules rules_test.yml
rule_files: [rules.yml]

tests:
  - name: a service that works raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="stocksync"}', values: 1x60 }
      - { series: 'stocksync_condition{kind="unlisted",level="notice"}', values: 1x60 }
      - series: 'stocksync_last_success_timestamp_seconds{step="sync",name="wms"}'
        values: 0+60x60
    promql_expr_test:
      - { expr: ALERTS, eval_time: 60m, exp_samples: [] }

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="stocksync"}', values: 1x40 0x5 }
      - { series: 'stocksync_condition{kind="guard",level="risk"}', values: 1x40 }
      - { series: 'stocksync_condition{kind="dead_letter",level="problem"}', values: 1x40 }
      - { series: 'stocksync_last_success_timestamp_seconds{step="sync",name="wms"}', values: 0x40 }
    alert_rule_test:
      - { alertname: StocksyncProblem, eval_time: 4m, exp_alerts: [] }
      - alertname: StocksyncProblem
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, kind: dead_letter, level: problem }
            exp_annotations: { summary: "A problem is open: see dead_letter in docs/runbook.md." }
      - alertname: StocksyncStockAtRisk
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, kind: guard, level: risk }
            exp_annotations: { summary: "Stock is at risk: see guard in docs/runbook.md." }
      - alertname: StocksyncNoSync
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: critical, step: sync, name: wms }
            exp_annotations: { summary: wms has had no successful sync for 30 minutes. }
      - alertname: StocksyncUnreachable
        eval_time: 44m
        exp_alerts:
          - exp_labels: { severity: critical, job: stocksync }
            exp_annotations:
              summary: stocksync's metrics cannot be scraped, so it may not be syncing.
