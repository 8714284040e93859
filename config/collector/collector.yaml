# An OpenTelemetry Collector that takes the spans of a namespace's agents and stores them as its production traces.
# It needs the ConfigMap evalatch-ca in that namespace: see docs/production.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: collector
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalatch-api-collector
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evalatch-api-collector}
subjects:
- {kind: ServiceAccount, name: collector}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: collector
data:
  config.yaml: |
    receivers:
      otlp:
        protocols:
          grpc: {endpoint: ":4317"}
          http: {endpoint: ":4318"}
    extensions:
      bearertokenauth/evalatch: {filename: /evalatch/token}
    exporters:
      otlp_grpc/production:
        endpoint: evalatch.evalatch-system.svc:4317
        tls: {ca_file: /evalatch/ca.crt}
        auth: {authenticator: bearertokenauth/evalatch}
        headers: {Evalatch-Namespace: "${env:NAMESPACE}"}
        sending_queue:
          num_consumers: 1
          # An account may make 100 calls a second, and each agent's export would be one.
          batch: {flush_timeout: 200ms, sizer: bytes, min_size: 1048576, max_size: 8388608}
    service:
      extensions: [bearertokenauth/evalatch]
      pipelines:
        traces/production: {receivers: [otlp], exporters: [otlp_grpc/production]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: collector
spec:
  selector:
    matchLabels: {app: collector}
  template:
    metadata:
      labels: {app: collector}
    spec:
      serviceAccountName: collector
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: collector
        image: otel/opentelemetry-collector-k8s:0.166.0
        args: [--config=/evalatch/config.yaml]
        env:
        - name: NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        volumeMounts:
        - {name: evalatch, mountPath: /evalatch, readOnly: true}
        readinessProbe:
          tcpSocket: {port: 4318}
          periodSeconds: 1
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
      volumes:
      - name: evalatch
        projected:
          sources:
          - configMap: {name: collector}
          - configMap: {name: evalatch-ca}
          - serviceAccountToken: {audience: api.evalatch.dev, path: token}
---
apiVersion: v1
kind: Service
metadata:
  name: collector
spec:
  selector: {app: collector}
  ports:
  - {name: grpc, port: 4317}
  - {name: http, port: 4318}
