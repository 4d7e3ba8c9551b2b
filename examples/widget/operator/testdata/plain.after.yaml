apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  name: plain
  annotations: {opgrade.dev/version: 2.0.1}
spec:
  color: red
  image: registry.example.com/widget/server:2.0.1
