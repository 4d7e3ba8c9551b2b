# Three widgets as release 1.0.0 leaves them: it has recorded its version and filled in its image.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  name: left
  namespace: shop
  annotations: {opgrade.dev/version: 1.0.0}
spec:
  colour: red
  size: 2
  image: registry.example.com/widget/server:1.0.0
---
apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  name: right
  namespace: shop
  annotations: {opgrade.dev/version: 1.0.0}
spec:
  colour: green
  size: 1
  image: registry.example.com/widget/server:1.0.0
---
apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  name: bespoke
  namespace: shop
  annotations: {opgrade.dev/version: 1.0.0}
spec:
  colour: gold
  size: 1
  image: registry.example.com/shop/own-widget:7 # The shop's own build, which an upgrade keeps.
