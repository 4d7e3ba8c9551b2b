apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  name: bespoke
  annotations: {opgrade.dev/version: 1.1.0}
spec:
  colour: red
  image: registry.example.com/shop/own-widget:7
