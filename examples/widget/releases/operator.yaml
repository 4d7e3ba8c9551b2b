apiVersion: v1
kind: Service
metadata:
  name: widget-operator-metrics
  namespace: widget-system
spec:
  selector:
    app.kubernetes.io/name: widget-operator
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
{{- if not (since "1.1.0")}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: widget-operator-config
  namespace: widget-system
data:
  OPERATOR_NAME: widget-operator
{{- end}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widget-operator
  namespace: widget-system
  labels:
    app.kubernetes.io/name: widget-operator
    app.kubernetes.io/version: {{version}}
spec:
  replicas: 1
  {{- if since "1.1.0"}}
  strategy:
    type: Recreate
  {{- end}}
  selector:
    matchLabels:
      app.kubernetes.io/name: widget-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: widget-operator
    spec:
      serviceAccountName: widget-operator
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: registry.example.com/widget/operator{{if eq version "2.1.0"}}-broken{{end}}:{{version}}
        args:
        {{- if since "1.1.0"}}
        - --metrics-bind-address=:8080
        - --zap-log-level=info
        - --leader-elect
        {{- else}}
        - --metrics-bind-address
        - ":8080"
        - --zap-log-level
        - info
        envFrom:
        - configMapRef: {name: widget-operator-config}
        {{- end}}
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef: {fieldPath: metadata.namespace}
        {{- if since "1.1.0"}}
        - {name: OPERATOR_NAME, value: widget-operator}
        {{- end}}
        ports:
        - {name: metrics, containerPort: 8080}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
{{- if since "2.0.1"}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: widget-operator-migrations
  namespace: widget-system
  labels:
    opgrade.dev/migrations: "true"
data:
  rules.yaml: |
    {{rules}}
{{- end}}
