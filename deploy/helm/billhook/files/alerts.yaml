groups:
  - name: billhook
    rules:
      - alert: BillhookSignaturesFailing
        expr: sum(increase(billhook_signature_failures_total{cause=~"mismatch|expired"}[30m])) >= 5
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Stripe's signatures keep failing
          runbook_url: docs/runbooks.md#signatures-are-failing
      - alert: BillhookWebhooksRefused
        expr: sum(increase(billhook_webhooks_total{status=~"5.."}[10m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Ingress keeps answering webhooks with 5xx
          runbook_url: docs/runbooks.md#webhooks-are-refused
      - alert: BillhookStripeSilent
        expr: min(billhook_seconds_since_last_event) > 24 * 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: No event has come for a day
          runbook_url: docs/runbooks.md#stripe-is-silent
      - alert: BillhookEventsStuck
        expr: max(billhook_oldest_due_job_seconds{queue=~"events.*"}) > 300
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Events have waited over 5 minutes to be interpreted
          runbook_url: docs/runbooks.md#work-is-stuck
      - alert: BillhookMessagesStuck
        expr: max(billhook_oldest_due_job_seconds{queue!~"events.*"}) > 900
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Messages have been due for over 15 minutes
          runbook_url: docs/runbooks.md#work-is-stuck
      - alert: BillhookProviderPaused
        expr: max(max_over_time(billhook_provider_paused[3m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: A provider has been paused for 10 minutes
          runbook_url: docs/runbooks.md#a-provider-is-paused
      - alert: BillhookAmbiguousMessages
        expr: max(billhook_needing_attention{what="ambiguous"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Some messages may or may not have been sent
          runbook_url: docs/runbooks.md#ambiguous-messages
      - alert: BillhookHeldMessages
        expr: max(billhook_needing_attention{what="held"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Messages are held for an operator
          runbook_url: docs/runbooks.md#held-messages
      - alert: BillhookDeadMessages
        expr: max(billhook_needing_attention{what="dead_messages"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Some messages could not be sent
          runbook_url: docs/runbooks.md#dead-messages
      - alert: BillhookDeadEvents
        expr: max(billhook_needing_attention{what="dead_events"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Some events could not be interpreted
          runbook_url: docs/runbooks.md#dead-events
      - alert: BillhookBounces
        expr: sum(increase(billhook_deliveries_total{status="bounced"}[6h])) > 10 + 0.04 * sum(increase(billhook_attempts_total{outcome="accepted"}[6h]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over 4% of emails bounce
          runbook_url: docs/runbooks.md#bounces-and-complaints
      - alert: BillhookComplaints
        expr: sum(increase(billhook_deliveries_total{status="complained"}[24h])) > 2 + 0.001 * sum(increase(billhook_attempts_total{outcome="accepted"}[24h]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over 0.1% of emails are reported as spam
          runbook_url: docs/runbooks.md#bounces-and-complaints
      - alert: BillhookStripeApiFailing
        expr: sum(increase(billhook_stripe_requests_total{status!~"2..|404"}[15m])) > 0.5 * sum(increase(billhook_stripe_requests_total[15m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most requests to Stripe's API fail
          runbook_url: docs/runbooks.md#stripes-api-is-failing
      - alert: BillhookServiceDown
        expr: count(count by (component) (billhook_running{component=~"ingress|interpreter|mailer"})) < 3 or absent(billhook_running)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Ingress, the interpreter or the mailer has no running replica
          runbook_url: docs/runbooks.md#a-service-is-down
      - alert: BillhookPostgresDown
        expr: min(billhook_postgres_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A service cannot reach PostgreSQL
          runbook_url: docs/runbooks.md#postgresql-is-down
      - alert: BillhookBrokerDown
        expr: min(billhook_broker_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A relay cannot publish to RabbitMQ
          runbook_url: docs/runbooks.md#rabbitmq-is-down
