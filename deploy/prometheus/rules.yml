# For a scrape job named "stocksync". The thresholds are stocksync's own, under [health].
groups:
  - name: stocksync
    rules:
      - alert: StocksyncUnreachable
        expr: up{job="stocksync"} == 0 or absent(up{job="stocksync"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: stocksync's metrics cannot be scraped, so it may not be syncing.

      - alert: StocksyncStockAtRisk
        expr: stocksync_condition{level="risk"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Stock is at risk: see {{ $labels.kind }} in docs/runbook.md."

      - alert: StocksyncProblem
        expr: stocksync_condition{level="problem"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A problem is open: see {{ $labels.kind }} in docs/runbook.md."

      # Needs nothing of stocksync's own judgement. Raise it for a source that is read less often.
      - alert: StocksyncNoSync
        expr: time() - stocksync_last_success_timestamp_seconds{step=~"sync|orders"} > 1800
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.name }} has had no successful {{ $labels.step }} for 30 minutes."
