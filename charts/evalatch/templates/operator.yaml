{{- $postgres := .Values.postgres.secret }}
{{- if and (gt (int .Values.replicas) 1) (not $postgres) }}
{{- fail "SQLite takes one replica. For more, set postgres.secret to a Secret that holds the URL of a PostgreSQL database: see docs/replicas.md" }}
{{- end }}
{{- if and $postgres .Values.persistence.existingClaim }}
{{- fail "With postgres.secret the operator mounts no volume, so leave persistence.existingClaim empty; docs/replicas.md says how to move its store" }}
{{- end }}
{{- if and .Values.postgres.caSecret (not $postgres) }}
{{- fail "postgres.caSecret is the CA of the database in postgres.secret, so set that too" }}
{{- end }}
{{- if $postgres }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: evalatch
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: evalatch, app.kubernetes.io/component: operator}
{{- else if not .Values.persistence.existingClaim }}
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
  replicas: {{ .Values.replicas }}
  {{- /* An operator on SQLite takes no part in the election, so it must be gone before another starts, also one on PostgreSQL. */}}
  {{- $leavesSQLite := false }}
  {{- if $postgres }}
  {{- range dig "spec" "template" "spec" "volumes" list (lookup "apps/v1" "Deployment" .Release.Namespace "evalatch") }}
  {{- $leavesSQLite = or $leavesSQLite (eq .name "store") }}
  {{- end }}
  {{- end }}
  {{- if and $postgres (not $leavesSQLite) }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  {{- else }}
  strategy: {type: Recreate}
  {{- end }}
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
      {{- if $postgres }}
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: evalatch, app.kubernetes.io/component: operator}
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
        - --ca-lifetime={{ .Values.caLifetime }}
        {{- if and .Values.persistence.file (not $postgres) }}
        - --store=/data/{{ .Values.persistence.file }}
        {{- end }}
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
        {{- if $postgres }}
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - name: EVALATCH_POSTGRES_URL
          valueFrom: {secretKeyRef: {name: {{ quote $postgres }}, key: {{ quote .Values.postgres.key }}}}
        {{- if .Values.postgres.caSecret }}
        - {name: PGSSLMODE, value: verify-full}
        - {name: PGSSLROOTCERT, value: /postgres/ca.crt}
        {{- end }}
        {{- end }}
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
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        {{- if $postgres }}
        # It goes on serving until the Service has stopped sending it calls.
        lifecycle: {preStop: {sleep: {seconds: 5}}}
        {{- with .Values.postgres.caSecret }}
        volumeMounts:
        - {name: postgres-ca, mountPath: /postgres, readOnly: true}
      volumes:
      - name: postgres-ca
        secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
        {{- else }}
        volumeMounts:
        - {name: store, mountPath: /data}
      volumes:
      - name: store
        persistentVolumeClaim:
          claimName: {{ .Values.persistence.existingClaim | default "evalatch" | quote }}
        {{- end }}
