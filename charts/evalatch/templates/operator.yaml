{{- if not .Values.persistence.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: evalatch
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote .Values.persistence.size }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: evalatch
  namespace: {{ .Release.Namespace | quote }}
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
  namespace: {{ .Release.Namespace | quote }}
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
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
      - name: operator
        {{- /* A tag of digits alone arrives from a values file as a float. */}}
        {{- $tag := .Values.image.tag | default .Chart.AppVersion }}
        image: {{ printf "%s:%v" .Values.image.repository (kindIs "float64" $tag | ternary (int64 $tag) $tag) | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - --retention={{ .Values.retention }}
        - --trace-retention={{ .Values.traces.retention }}
        - --trace-size={{ .Values.traces.maxSize }}
        - --max-runs={{ int64 .Values.runs.max }}
        - --max-runs-per-namespace={{ int64 .Values.runs.maxPerNamespace }}
        - --watch-namespace={{ .Values.watchNamespace }}
        - {{ printf "--notify-hosts=%s" (join "," .Values.notifications.allowedHosts) | quote }}
        - {{ printf "--source-hosts=%s" (join "," .Values.flux.sourceHosts) | quote }}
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
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
          periodSeconds: 2
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: store, mountPath: /data}
      volumes:
      - name: store
        persistentVolumeClaim:
          claimName: {{ .Values.persistence.existingClaim | default "evalatch" | quote }}
