apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  name: bespoke
  annotations: {opgrade.dev/version: 2.0.1}
spec:
  color: red
  image: registry.example.com/shop/own-widget:7
