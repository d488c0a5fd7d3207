existingSecret: billhook
settings:
  delivery: live
  brand: { name: Acme, from: Acme <billing@acme.example>, reply_to: team@acme.example }
  provider: { kind: resend, concurrency: 32 }
  ingress: { public_url: "https://billing.acme.example" }
  slack: { alerts: true }
  sms: { kinds: [payment_failed], account_sid: AC1, from: "+14155550100" }
  gmail: { client_id: example }
  webhooks:
    app: { url: "https://acme.example/billhook", events: [access_changed] }
  accounts:
    europe:
      stripe: { account_id: acct_1 }
      provider: { kind: postmark }
database:
  url: { secret: postgres-app, key: uri }
  ca: { secret: postgres-ca }
broker:
  ca: { secret: rabbitmq-ca }
templatesConfigMap: billhook-templates
interpreter: { autoscaling: { enabled: true } }
mailer: { autoscaling: { enabled: true }, nodeSelector: { pool: mail }, podLabels: { team: billing } }
migration: { nodeSelector: { pool: mail }, tolerations: [{ key: pool, operator: Exists }] }
route: { enabled: true, className: public, host: billing.acme.example, tlsSecret: billing-tls }
networkPolicy:
  egress: [{ ports: [{ port: 443 }, { port: 5432 }, { port: 5671 }] }]
extraEnv: [{ name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.monitoring:4318" }]
monitoring: { serviceMonitor: true, prometheusRule: true, dashboard: true, excludeAlerts: [BillhookStripeSilent] }
