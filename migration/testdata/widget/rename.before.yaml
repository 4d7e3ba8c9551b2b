apiVersion: example.com/v1
kind: Widget
metadata:
  name: left
  annotations:
    opgrade.dev/version: 1.0.0
spec:
  colour: red
  image: example.com/widget:1.0.0
