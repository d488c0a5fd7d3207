apiVersion: v2
name: billhook
description: Turns Stripe webhooks into the billing emails that a customer should get
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
