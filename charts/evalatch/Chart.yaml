apiVersion: v2
name: evalatch
description: Runs AI-agent evaluations and holds a release until the evidence clears it
type: application
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.30.0-0"
