apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .Namespace }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: opgrade
  namespace: {{ quote .Namespace }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: opgrade
  namespace: {{ quote .Namespace }}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: opgrade}
  template:
    metadata:
      labels: {app.kubernetes.io/name: opgrade}
    spec:
      serviceAccountName: opgrade
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: {{ quote .Image }}
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - {{ quote (print "--state-namespace=" .Namespace) }}
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            {{- if .OCM }}
            - --ocm
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            initialDelaySeconds: 15
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp # The program's envtest package makes a folder there as it loads.
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: opgrade-metrics
  namespace: {{ quote .Namespace }}
spec:
  selector: {app.kubernetes.io/name: opgrade}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
