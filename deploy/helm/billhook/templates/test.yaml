# `helm test`: every service is ready. It has no secret, and sends no mail.
apiVersion: v1
kind: Pod
metadata: {{- include "billhook.metadata" (list . "test") | nindent 2 }}
  annotations: { helm.sh/hook: test, helm.sh/hook-delete-policy: before-hook-creation }
spec:
  {{- include "billhook.pod" . | nindent 2 }}
  serviceAccountName: {{ include "billhook.name" . }}
  restartPolicy: Never
  {{- with pick .Values.migration "nodeSelector" "tolerations" }}{{ toYaml . | nindent 2 }}{{ end }}
  containers:
    - name: test
      {{- include "billhook.container" . | nindent 6 }}
      resources: {{ toJson .Values.migration.resources }}
      command:
        - billhook
        - ready
        {{- range $name := list "ingress" "interpreter" "mailer" "console" }}
        - {{ include "billhook.name" $ }}-{{ $name }}:{{ (index $.Values $name).healthPort }}
        {{- end }}
