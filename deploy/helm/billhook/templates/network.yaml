{{- with .Values.route }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "billhook.metadata" (list $ "ingress") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{ hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }} }]
  {{- end }}
  rules:
    - host: {{ required "route.host is needed with route.enabled" .host | quote }}
      http:
        paths:
          {{- range list "/webhooks" "/billing" }}
          - path: {{ . }}
            pathType: Prefix
            backend: { service: { name: {{ include "billhook.name" $ }}-ingress, port: { name: http } } }
          {{- end }}
{{- end }}
{{- end }}
{{- $policy := .Values.networkPolicy }}
{{- range $name := $policy.enabled | ternary (list "ingress" "interpreter" "mailer" "console") list }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "billhook.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "billhook.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - { ports: [{ port: health }], from: {{ toJson $policy.metricsFrom }} }
    {{- if hasKey $policy (printf "%sFrom" $name) }}
    - { ports: [{ port: http }], from: {{ index $policy (printf "%sFrom" $name) | toJson }} }
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
