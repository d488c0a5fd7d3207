{{- $metadata := include "billhook.metadata" (list . "migrate") | fromYaml }}
{{- if .Values.migration.useHelmHooks }}
{{- $_ := set $metadata "annotations" (dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded") }}
{{- else }}
{{- $_ := set $metadata "name" (printf "%s-%d" $metadata.name .Release.Revision) }}
{{- end }}
# It needs nothing that the chart makes, since a hook runs before any of that exists.
apiVersion: batch/v1
kind: Job
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  backoffLimit: 4
  activeDeadlineSeconds: 1800
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {{- include "billhook.selector" (list . "migrate") | nindent 8 }}
    spec:
      {{- include "billhook.pod" . | nindent 6 }}
      restartPolicy: Never
      {{- with pick .Values.migration "nodeSelector" "tolerations" }}{{ toYaml . | nindent 6 }}{{ end }}
      {{- if .Values.database.ca.secret }}
      volumes: {{- include "billhook.caVolume" (list "database-ca" .Values.database.ca) | nindent 8 }}
      {{- end }}
      containers:
        - name: migrate
          {{- include "billhook.container" . | nindent 10 }}
          command: [billhook, migrate]
          resources: {{ toJson .Values.migration.resources }}
          env: {{- include "billhook.databaseEnv" . | nindent 12 }}
          {{- if .Values.database.ca.secret }}
          volumeMounts: [{ name: database-ca, mountPath: /billhook/database-ca, readOnly: true }]
          {{- end }}
