{{- range $name := list "ingress" "interpreter" "mailer" "console" }}
{{- $own := index $.Values $name }}
{{- $of := list $ $name }}
{{- $hasBroker := ne $name "console" }}
{{- $mounts := list "config" }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "billhook.metadata" $of | nindent 2 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $own) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "billhook.selector" $of | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "billhook.selector" $of | fromYaml) ($own.podLabels | default dict) | toJson }}
      annotations: {{ merge (dict "checksum/settings" (toJson $.Values.settings | sha256sum)) ($own.podAnnotations | default dict) | toJson }}
    spec:
      {{- include "billhook.pod" $ | nindent 6 }}
      serviceAccountName: {{ include "billhook.name" $ }}
      terminationGracePeriodSeconds: {{ $.Values.terminationGracePeriodSeconds }}
      {{- with pick $own "nodeSelector" "tolerations" "affinity" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "billhook.selector" $of | nindent 14 }}
        {{- end }}
      volumes:
        - { name: config, configMap: { name: {{ include "billhook.name" $ }} } }
        {{- with $.Values.templatesConfigMap }}
        {{- $mounts = append $mounts "templates" }}
        - { name: templates, configMap: { name: {{ quote . }} } }
        {{- end }}
        {{- if $.Values.database.ca.secret }}
        {{- $mounts = append $mounts "database-ca" }}
        {{- include "billhook.caVolume" (list "database-ca" $.Values.database.ca) | nindent 8 }}
        {{- end }}
        {{- if and $hasBroker $.Values.broker.ca.secret }}
        {{- $mounts = append $mounts "broker-ca" }}
        {{- include "billhook.caVolume" (list "broker-ca" $.Values.broker.ca) | nindent 8 }}
        {{- end }}
      containers:
        - name: {{ $name }}
          {{- include "billhook.container" $ | nindent 10 }}
          command: [billhook-{{ $name }}]
          resources: {{ toJson $own.resources }}
          volumeMounts:
            {{- range $mounts }}
            - { name: {{ . }}, mountPath: /billhook/{{ . }}, readOnly: true }
            {{- end }}
          ports:
            - { name: health, containerPort: {{ $own.healthPort }} }
            {{- with $own.port }}
            - { name: http, containerPort: {{ . }} }
            {{- end }}
          # Liveness checks no dependency. Ingress and the console are ready without the broker.
          livenessProbe: { httpGet: { path: /healthz, port: health }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: health }, timeoutSeconds: 3, periodSeconds: 3 }
          env:
            - { name: BILLHOOK_CONFIG, value: config/billhook.toml }
            - { name: BILLHOOK_HEALTH__LISTEN, value: "{{ $.Values.bindAddress }}:{{ $own.healthPort }}" }
            {{- with $own.port }}
            - { name: BILLHOOK_{{ upper $name }}__LISTEN, value: "{{ $.Values.bindAddress }}:{{ . }}" }
            - { name: BILLHOOK_HEALTH__DRAIN, value: {{ quote $.Values.drain }} }
            {{- end }}
            {{- if has "templates" $mounts }}
            - { name: BILLHOOK_TEMPLATES__DIR, value: templates }
            {{- end }}
            {{- include "billhook.databaseEnv" $ | nindent 12 }}
            {{- if $hasBroker }}
            - name: AMQP_URL
              valueFrom: { secretKeyRef: { name: {{ $.Values.broker.url.secret | default $.Values.existingSecret | quote }}, key: {{ quote $.Values.broker.url.key }} } }
            {{- end }}
            {{- if has "broker-ca" $mounts }}
            - { name: BILLHOOK_BROKER__CA, value: broker-ca/ca.crt }
            {{- end }}
            {{- range $key, $optional := include "billhook.secretKeys" $of | fromYaml }}
            - name: {{ $key }}
              valueFrom: { secretKeyRef: { name: {{ quote $.Values.existingSecret }}, key: {{ $key }}, optional: {{ $optional }} } }
            {{- end }}
            {{- range concat $.Values.extraEnv ($own.extraEnv | default list) }}
            - {{ toJson . }}
            {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "billhook.metadata" $of | nindent 2 }}
spec:
  selector: {{- include "billhook.selector" $of | nindent 4 }}
  ports:
    - { name: health, port: {{ $own.healthPort }}, targetPort: health }
    {{- with $own.port }}
    - { name: http, port: {{ . }}, targetPort: http }
    {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "billhook.metadata" $of | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "billhook.selector" $of | nindent 6 }}
{{- end }}
