apiVersion: example.com/v1
kind: Widget
metadata:
  name: left
  annotations:
    opgrade.dev/version: 2.0.0
spec:
  color: red
  image: example.com/mine:7
