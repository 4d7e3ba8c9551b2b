apiVersion: v2
name: opgrade
description: The controller that approves and applies operator upgrades by policy
# A release replaces both versions with its tag.
version: 0.0.0
appVersion: dev
kubeVersion: ">=1.29.0-0"
