{{- with .Values.ingress.autoscaling }}
{{- if .enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "billhook.metadata" (list $ "ingress") | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "billhook.name" $ }}-ingress }
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: {{ .target }} } }
{{- end }}
{{- end }}
{{- range $name, $work := dict "interpreter" "event_id" "mailer" "message_id" }}
{{- $scaling := (index $.Values $name).autoscaling }}
{{- if $scaling.enabled }}
---
# The backlog waits in PostgreSQL, so the length of a RabbitMQ queue would not show it.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "billhook.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ include "billhook.name" $ }}-{{ $name }} }
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    - type: postgresql
      metadata:
        connectionFromEnv: DATABASE_URL
        query: SELECT count(*) FROM outbox WHERE {{ $work }} IS NOT NULL AND due_at <= now()
        targetQueryValue: {{ $scaling.target | int | quote }}
{{- end }}
{{- end }}
