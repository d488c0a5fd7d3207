apiVersion: v1
kind: ConfigMap
metadata: {{- include "billhook.metadata" (list . "") | nindent 2 }}
data:
  billhook.toml: |
    {{- include "billhook.toml" (list "" .Values.settings) | trim | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "billhook.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
