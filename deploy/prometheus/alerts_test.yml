rule_files: [alerts.yml]
tests:
  - name: a healthy service is quiet
    interval: 1m
    input_series:
      - { series: lungscreen_database_up, values: 1x120 }
      - { series: 'lungscreen_service_up{service="risk"}', values: 1x120 }
      - { series: 'lungscreen_queue_depth{stage="risk"}', values: 50x120 }
      - { series: 'lungscreen_stage_seconds_count{stage="risk"}', values: 0+5x120 }
      - { series: 'lungscreen_studies_total{status="failed"}', values: 3x120 }
      - { series: 'lungscreen_deliveries_stuck{destination="pacs"}', values: 0x120 }
      - { series: lungscreen_free_bytes, values: 1e11x120 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 100m, exp_samples: [] }

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: lungscreen_database_up, values: 0x30 stale }
      - { series: 'lungscreen_service_up{service="risk"}', values: 0x30 }
      - { series: 'lungscreen_queue_depth{stage="risk"}', values: 50x30 }
      - { series: 'lungscreen_studies_total{status="failed"}', values: _x10 1x20 }
      - { series: 'lungscreen_instances_total{outcome="quarantined"}', values: _x10 1x20 }
      - { series: 'lungscreen_deliveries_stuck{destination="pacs"}', values: 2x30 }
      - { series: lungscreen_free_bytes, values: 1e9x30 }
    alert_rule_test:
      - { alertname: DatabaseDown, eval_time: 20m, exp_alerts: [{ exp_labels: { severity: page } }] }
      - { alertname: ServiceDown, eval_time: 20m, exp_alerts: [{ exp_labels: { severity: page, service: risk } }] }
      - { alertname: StageStalled, eval_time: 20m, exp_alerts: [{ exp_labels: { severity: page, stage: risk } }] }
      - { alertname: StudiesFailing, eval_time: 20m, exp_alerts: [{ exp_labels: { severity: ticket } }] }
      - { alertname: ImagesQuarantined, eval_time: 20m, exp_alerts: [{ exp_labels: { severity: ticket } }] }
      - { alertname: DeliveriesStuck, eval_time: 20m, exp_alerts: [{ exp_labels: { severity: ticket, destination: pacs } }] }
      - { alertname: DiskNearlyFull, eval_time: 20m, exp_alerts: [{ exp_labels: { severity: ticket } }] }
      - { alertname: GatewayDown, eval_time: 40m, exp_alerts: [{ exp_labels: { severity: page } }] }

  - name: the share of positive screens goes from a tenth to a half
    interval: 1h
    input_series:
      - { series: 'lungscreen_drafts_total{category="2"}', values: 0+9x96 }
      - { series: 'lungscreen_drafts_total{category="4A"}', values: 0+1x72 81+9x23 }
    alert_rule_test:
      - { alertname: PositiveShareDrifts, eval_time: 70h, exp_alerts: [] }
      - { alertname: PositiveShareDrifts, eval_time: 95h, exp_alerts: [{ exp_labels: { severity: ticket } }] }
