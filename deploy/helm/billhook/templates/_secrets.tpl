{{/*
The keys of existingSecret that a service uses, given the settings, as YAML: each with whether it may be
missing. It takes a list of the root and the service.
*/}}
{{- define "billhook.secretKeys" -}}
{{- $settings := (first .).Values.settings }}
{{- $is := dict (last .) true }}
{{- $hasLinks := dig "ingress" "public_url" "" $settings }}
BILLHOOK_SECRET_KEY: false
{{- range $name, $account := merge (dict "" $settings) (dig "accounts" dict $settings) }}
{{- $prefix := empty $name | ternary "BILLHOOK_" (printf "BILLHOOK_ACCOUNTS__%s__" (upper $name)) }}
{{- $stripe := empty $name | ternary "STRIPE_" (printf "%sSTRIPE__" $prefix) }}
{{- if $is.ingress }}
{{ $stripe }}WEBHOOK_SECRET: false
{{- end }}
{{- if or (not $is.ingress) $hasLinks }}
{{ $stripe }}API_KEY: true
{{- end }}
{{- if and $account.provider $is.ingress }}
{{ $prefix }}PROVIDER__WEBHOOK_SECRET: true
{{- else if and $account.provider $is.mailer }}
{{ $prefix }}PROVIDER__API_KEY: true
{{ $prefix }}PROVIDER__PASSWORD: true
{{- end }}
{{- end }}
{{- if and (dig "sms" "kinds" list $settings) (or $is.ingress $is.mailer) }}
BILLHOOK_SMS__AUTH_TOKEN: false
{{- end }}
{{- if $is.console }}
BILLHOOK_ADMIN_TOKEN: true
BILLHOOK_CONSOLE__PROXY_SECRET: true
{{- else if $is.mailer }}
{{- if dig "slack" "alerts" false $settings }}
BILLHOOK_SLACK__URL: false
{{- end }}
{{- if $settings.gmail }}
BILLHOOK_GMAIL__CLIENT_SECRET: false
BILLHOOK_GMAIL__REFRESH_TOKEN: false
{{- end }}
{{- if dig "alerts" "provider" dict $settings }}
BILLHOOK_ALERTS__PROVIDER__API_KEY: true
BILLHOOK_ALERTS__PROVIDER__PASSWORD: true
{{- end }}
{{- range $name, $destination := dig "webhooks" dict $settings }}
BILLHOOK_WEBHOOKS__{{ upper $name }}__SECRET: false
{{- if not $destination.url }}
BILLHOOK_WEBHOOKS__{{ upper $name }}__URL: false
{{- end }}
{{- end }}
{{- end }}
{{- end }}
