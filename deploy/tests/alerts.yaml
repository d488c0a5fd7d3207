# For `promtool test rules`. Every alert fires when it should, and none does on a healthy day.
rule_files: [../helm/billhook/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: everything is wrong
    interval: 1m
    input_series:
      - { series: 'billhook_attempts_total{outcome="accepted"}', values: '0+100x200' }
      - { series: 'billhook_running{component="ingress"}', values: '1x200' }
      - { series: 'billhook_running{component="interpreter"}', values: '1x200' }
      - { series: 'billhook_signature_failures_total{cause="mismatch"}', values: '0+1x200' }
      - { series: 'billhook_webhooks_total{status="503"}', values: '0+1x200' }
      - { series: 'billhook_seconds_since_last_event', values: '90000+60x200' }
      - { series: 'billhook_oldest_due_job_seconds{queue="events"}', values: '0+60x200' }
      - { series: 'billhook_oldest_due_job_seconds{queue="email.urgent"}', values: '0+60x200' }
      - { series: 'billhook_provider_paused{provider="resend/"}', values: '1x200' }
      - { series: 'billhook_needing_attention{what="ambiguous"}', values: '1x200' }
      - { series: 'billhook_needing_attention{what="held"}', values: '1x200' }
      - { series: 'billhook_needing_attention{what="dead_messages"}', values: '1x200' }
      - { series: 'billhook_needing_attention{what="dead_events"}', values: '1x200' }
      - { series: 'billhook_deliveries_total{status="bounced"}', values: '0+10x200' }
      - { series: 'billhook_deliveries_total{status="complained"}', values: '0+1x200' }
      - { series: 'billhook_stripe_requests_total{status="401"}', values: '0+1x200' }
      - { series: 'billhook_running{component="mailer"}', values: '1x20' }
      - { series: 'billhook_postgres_up', values: '0x200' }
      - { series: 'billhook_broker_up', values: '0x200' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples:
          - { labels: '{alertname="BillhookSignaturesFailing"}', value: 1 }
          - { labels: '{alertname="BillhookWebhooksRefused"}', value: 1 }
          - { labels: '{alertname="BillhookStripeSilent"}', value: 1 }
          - { labels: '{alertname="BillhookEventsStuck"}', value: 1 }
          - { labels: '{alertname="BillhookMessagesStuck"}', value: 1 }
          - { labels: '{alertname="BillhookProviderPaused"}', value: 1 }
          - { labels: '{alertname="BillhookAmbiguousMessages"}', value: 1 }
          - { labels: '{alertname="BillhookHeldMessages"}', value: 1 }
          - { labels: '{alertname="BillhookDeadMessages"}', value: 1 }
          - { labels: '{alertname="BillhookDeadEvents"}', value: 1 }
          - { labels: '{alertname="BillhookBounces"}', value: 1 }
          - { labels: '{alertname="BillhookComplaints"}', value: 1 }
          - { labels: '{alertname="BillhookStripeApiFailing"}', value: 1 }
          - { labels: '{alertname="BillhookServiceDown"}', value: 1 }
          - { labels: '{alertname="BillhookPostgresDown"}', value: 1 }
          - { labels: '{alertname="BillhookBrokerDown"}', value: 1 }
  - name: all is well
    interval: 1m
    input_series:
      - { series: 'billhook_attempts_total{outcome="accepted"}', values: '0+100x200' }
      - { series: 'billhook_running{component="ingress"}', values: '1x200' }
      - { series: 'billhook_running{component="interpreter"}', values: '1x200' }
      - { series: 'billhook_signature_failures_total{cause="mismatch"}', values: '0x200' }
      - { series: 'billhook_webhooks_total{status="503"}', values: '4x200' }
      - { series: 'billhook_seconds_since_last_event', values: '0+60x200' }
      - { series: 'billhook_oldest_due_job_seconds{queue="events"}', values: '20x200' }
      - { series: 'billhook_oldest_due_job_seconds{queue="email.urgent"}', values: '600x200' }
      - { series: 'billhook_provider_paused{provider="resend/"}', values: '1 0x199' }
      - { series: 'billhook_needing_attention{what="ambiguous"}', values: '1x40 0x160' }
      - { series: 'billhook_needing_attention{what="held"}', values: '0x200' }
      - { series: 'billhook_needing_attention{what="dead_messages"}', values: '0x200' }
      - { series: 'billhook_needing_attention{what="dead_events"}', values: '0x200' }
      - { series: 'billhook_deliveries_total{status="bounced"}', values: '0+1x200' }
      - { series: 'billhook_deliveries_total{status="complained"}', values: '0x50 1x150' }
      - { series: 'billhook_stripe_requests_total{status="401"}', values: '3x200' }
      - { series: 'billhook_running{component="mailer"}', values: '1x200' }
      - { series: 'billhook_postgres_up', values: '1x200' }
      - { series: 'billhook_broker_up', values: '1x200' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples: []
