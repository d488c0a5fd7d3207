{{- define "billhook.name" -}}
{{ contains "billhook" .Release.Name | ternary .Release.Name (printf "%s-billhook" .Release.Name) | trunc 45 | trimSuffix "-" }}
{{- end }}

{{/* These take a list of the root and a component. */}}
{{- define "billhook.selector" -}}
app.kubernetes.io/name: billhook
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "billhook.metadata" -}}
{{- $root := first . -}}
name: {{ list (include "billhook.name" $root) (last .) | compact | join "-" }}
labels:
  {{- include "billhook.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* What the restricted Pod Security level asks of every pod and container, and a little more. */}}
{{- define "billhook.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "billhook.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
workingDir: /billhook
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "billhook.databaseEnv" -}}
- name: DATABASE_URL
  valueFrom: { secretKeyRef: { name: {{ .Values.database.url.secret | default .Values.existingSecret | quote }}, key: {{ .Values.database.url.key | quote }} } }
{{- if .Values.database.ca.secret }}
- { name: PGSSLMODE, value: verify-full }
- { name: PGSSLROOTCERT, value: database-ca/ca.crt }
{{- end }}
{{- end }}

{{/* A volume with only the certificate of a CA's Secret, which may hold its key too. */}}
{{- define "billhook.caVolume" -}}
- name: {{ first . }}
  secret: { secretName: {{ (last .).secret | quote }}, items: [{ key: {{ (last .).key | quote }}, path: ca.crt }] }
{{- end }}

{{/* Some settings as TOML, a line to each. Helm's own toToml would write 32 as 32.0. */}}
{{- define "billhook.toml" -}}
{{- range $key, $value := last . }}
{{- $name := printf "%s%s" (first $) (toJson $key) }}
{{- if regexMatch `^("(secret_key|admin_token)"|"(database|broker|slack)"\."url"|.*\."(api_key|webhook_secret|password|secret|proxy_secret|client_secret|refresh_token|auth_token)")$` $name }}
{{- fail (printf "settings.%s is a secret; put it in existingSecret" (replace "\"" "" $name)) }}
{{- else if kindIs "map" $value }}
{{- include "billhook.toml" (list (printf "%s." $name) $value) }}
{{- else }}
{{ $name }} = {{ toRawJson $value }}
{{- end }}
{{- end }}
{{- end }}
