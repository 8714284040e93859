apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: evalatch
  namespace: evalatch-system
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: evalatch
  namespace: evalatch-system
  labels: {app.kubernetes.io/name: evalatch}
spec:
  selector: {app.kubernetes.io/name: evalatch, app.kubernetes.io/component: operator}
  ports:
  - {name: http-gates, port: 8080, targetPort: gates}
  - {name: https-shards, port: 8443, targetPort: shards}
  - {name: tls-otlp, port: 4317, targetPort: otlp}
  - {name: http-metrics, port: 8082, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: evalatch
  namespace: evalatch-system
spec:
  # SQLite takes one operator at a time.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: evalatch, app.kubernetes.io/component: operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: evalatch, app.kubernetes.io/component: operator}
    spec:
      serviceAccountName: evalatch
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: evalatch:dev
        imagePullPolicy: IfNotPresent
        args: [--retention=720h, --notify-hosts=hooks.slack.com]
        env:
        - name: MEMORY_LIMIT
          valueFrom: {resourceFieldRef: {resource: limits.memory}}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        ports:
        - {name: gates, containerPort: 8080}
        - {name: shards, containerPort: 8443}
        - {name: otlp, containerPort: 4317}
        - {name: health, containerPort: 8081}
        - {name: metrics, containerPort: 8082}
        # Nothing answers until the store is migrated and held to the statuses, and a migration that is cut off starts over.
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 2
          failureThreshold: 900
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
          periodSeconds: 2
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: store, mountPath: /data}
      volumes:
      - name: store
        persistentVolumeClaim: {claimName: evalatch}
