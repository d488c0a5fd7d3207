{{- $monitoring := .Values.monitoring }}
{{- $metadata := merge (include "billhook.metadata" (list . "") | fromYaml) (dict "labels" $monitoring.labels) }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "billhook.selector" (list . "") | nindent 6 }}
  endpoints: [{ port: health, path: /metrics, interval: 30s }]
{{- end }}
{{- if $monitoring.prometheusRule }}
{{- $group := first (.Files.Get "files/alerts.yaml" | replace "docs/runbooks.md" $monitoring.runbookUrl | fromYaml).groups }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- range $group.rules }}
        {{- if not (has .alert $monitoring.excludeAlerts) }}
        {{- toYaml (list .) | nindent 8 }}
        {{- end }}
        {{- end }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- merge (include "billhook.metadata" (list . "dashboard") | fromYaml) (dict "labels" (dict "grafana_dashboard" "1")) | toYaml | nindent 2 }}
data:
  billhook.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
