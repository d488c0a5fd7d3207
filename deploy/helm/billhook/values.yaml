image:
  # Build it from deploy/Dockerfile, and push it to a registry of yours.
  repository: billhook
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required. A Secret whose keys are billhook's variables, such as BILLHOOK_SECRET_KEY and
# STRIPE_WEBHOOK_SECRET. Each pod gets only the keys that it uses. docs/kubernetes.md lists them.
existingSecret: ""

# billhook.toml, as YAML. `billhook settings` prints every key. Secrets do not belong here.
settings:
  delivery: shadow
  # For each pod. All of them, in the middle of a rollout, then fit in PostgreSQL's usual 100.
  database: { max_connections: 6 }
  brand:
    # Both required.
    name: ""
    from: ""

# PostgreSQL and RabbitMQ are yours to run. Each address is in `existingSecret`, unless another is named.
database:
  url: { secret: "", key: DATABASE_URL }
  # A private CA. With it, the server's certificate and name are verified. To reach the server by an IP address
  # that its certificate lacks, put the certificate's name in the URL and add ?hostaddr=IP_ADDRESS.
  ca: { secret: "", key: ca.crt }
broker:
  url: { secret: "", key: AMQP_URL }
  # A private CA for an amqps:// address.
  ca: { secret: "", key: ca.crt }

# A ConfigMap of your own strings, templates or layout. Restart the pods after you change it.
templatesConfigMap: ""

# The address that every pod listens on. "[::]" suits an IPv6 cluster.
bindAddress: 0.0.0.0
# How long a stopping pod still takes requests, while it is being taken out of its Service.
drain: 10s
# Longer than `drain` and than provider.timeout, so that a rollout leaves no send ambiguous.
terminationGracePeriodSeconds: 75

# The four services. Each also takes extraEnv, podLabels, podAnnotations, nodeSelector, tolerations and affinity.
ingress:
  replicas: 2
  port: 8080
  healthPort: 9090
  resources: &resources
    requests: { cpu: 50m, memory: 64Mi }
    limits: { memory: 256Mi }
  # A HorizontalPodAutoscaler, by CPU.
  autoscaling: { enabled: true, minReplicas: 2, maxReplicas: 6, target: 300 }
interpreter:
  replicas: 2
  healthPort: 9090
  resources: *resources
  # With KEDA, by the number of due jobs to a replica.
  autoscaling: { enabled: false, minReplicas: 1, maxReplicas: 4, target: 5000 }
mailer:
  replicas: 2
  healthPort: 9090
  resources: *resources
  # With KEDA. More mailers help only up to provider.rate_limit, which they share.
  autoscaling: { enabled: false, minReplicas: 1, maxReplicas: 4, target: 1000 }
console:
  replicas: 1
  port: 8081
  healthPort: 9090
  resources: *resources

# It also takes nodeSelector and tolerations. These and its resources hold for the pod of `helm test` too.
migration:
  # Set it to false for a tool that runs no Helm hooks. Each revision then gets a Job of its own.
  useHelmHooks: true
  resources: *resources

# An Ingress for the public routes alone: /webhooks and /billing. The console is never on it.
route:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: true
  # Who may reach each port, as NetworkPolicy peers. An empty list means anybody.
  ingressFrom: []
  # Add your application's namespace, for the API.
  consoleFrom: [{ podSelector: {} }]
  # Probes need no rule. Add Prometheus's namespace if it has another name.
  metricsFrom:
    - podSelector: {}
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } }
  # If any rules are given, the pods reach only those and DNS.
  egress: []

serviceAccount:
  # Such as a role for Amazon SES.
  annotations: {}

# Variables for every service, such as OTEL_EXPORTER_OTLP_ENDPOINT.
extraEnv: []

monitoring:
  # Both need the Prometheus Operator.
  serviceMonitor: false
  prometheusRule: false
  # What your Prometheus selects them by.
  labels: {}
  excludeAlerts: []
  # Where your team can read docs/runbooks.md.
  runbookUrl: docs/runbooks.md
  # A ConfigMap with the dashboard, for Grafana's sidecar.
  dashboard: false
