apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  name: plain
  annotations: {opgrade.dev/version: 1.0.0}
spec:
  colour: red
  image: registry.example.com/widget/server:1.0.0
