# docs/runbook.md says what to do about each. Every gateway reports the same gauges, hence `max`.
groups:
  - name: lungscreen
    rules:
      - alert: GatewayDown
        expr: absent(lungscreen_database_up)
        for: 2m
        labels: { severity: page }
      - alert: DatabaseDown
        expr: max(lungscreen_database_up) == 0
        for: 1m
        labels: { severity: page }
      - alert: ServiceDown
        expr: max by (service) (lungscreen_service_up) == 0
        for: 2m
        labels: { severity: page }
      - alert: StageStalled
        expr: max by (stage) (lungscreen_queue_depth) > 0 unless sum by (stage) (increase(lungscreen_stage_seconds_count[15m])) > 0
        for: 15m
        labels: { severity: page }
      - alert: StudiesFailing
        expr: sum(lungscreen_studies_total{status="failed"}) > (sum(lungscreen_studies_total{status="failed"} offset 1h) or vector(0))
        labels: { severity: ticket }
      - alert: DeliveriesStuck
        expr: max by (destination) (lungscreen_deliveries_stuck) > 0
        for: 10m
        labels: { severity: ticket }
      - alert: DiskNearlyFull
        expr: min(lungscreen_free_bytes) < 10 * 2^30
        for: 5m
        labels: { severity: ticket }
      - alert: ImagesQuarantined
        expr: sum(lungscreen_instances_total{outcome="quarantined"}) > (sum(lungscreen_instances_total{outcome="quarantined"} offset 1h) or vector(0))
        labels: { severity: ticket }
      - alert: PositiveShareDrifts
        expr: |
          abs(
            (sum(increase(lungscreen_drafts_total{category=~"3|4."}[1d])) or vector(0)) / sum(increase(lungscreen_drafts_total[1d]))
            - sum(increase(lungscreen_drafts_total{category=~"3|4."}[14d] offset 1d)) / sum(increase(lungscreen_drafts_total[14d] offset 1d))
          ) > 0.1
          and sum(increase(lungscreen_drafts_total[1d])) >= 100
        for: 1h
        labels: { severity: ticket }
