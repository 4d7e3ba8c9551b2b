# opgrade backup, format 1
# Once the CRDs have these fields again, restore it with:
#   kubectl apply --server-side --force-conflicts -f FILE
---
apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  annotations:
    opgrade.dev/defaults: '{"format":1,"values":{}}'
    opgrade.dev/version: 2.0.1
  name: bespoke
  namespace: shop
spec:
  color: gold
  image: registry.example.com/shop/own-widget:7
  size: 1
status:
  version: 2.0.1
---
apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  annotations:
    opgrade.dev/defaults: '{"format":1,"values":{"spec.image":"registry.example.com/widget/server:2.0.1"}}'
    opgrade.dev/version: 2.0.1
  name: left
  namespace: shop
spec:
  color: red
  image: registry.example.com/widget/server:2.0.1
  size: 2
status:
  version: 2.0.1
---
apiVersion: example.opgrade.dev/v1
kind: Widget
metadata:
  annotations:
    opgrade.dev/defaults: '{"format":1,"values":{"spec.image":"registry.example.com/widget/server:2.0.1"}}'
    opgrade.dev/version: 2.0.1
  name: right
  namespace: shop
spec:
  color: green
  image: registry.example.com/widget/server:2.0.1
  size: 1
status:
  version: 2.0.1
