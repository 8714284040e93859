apiVersion: v1
kind: Service
metadata:
  name: evalatch-checker
  labels: {app.kubernetes.io/name: evalatch-checker}
spec:
  selector: {app.kubernetes.io/name: evalatch-checker}
  ports:
  - {name: http, port: 8090, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: evalatch-checker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: evalatch-checker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: evalatch-checker}
    spec:
      serviceAccountName: evalatch-checker
      # For leaving the Service, finishing requests and storing what is pending.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: checker
        image: evalatch:dev
        imagePullPolicy: IfNotPresent
        command: [/evalatch, checker, serve]
        args:
        - --filename=/etc/evalatch/checker.yaml
        - --address=:8090
        - --operator=https://evalatch.evalatch-system.svc:8443
        - --namespace=$(POD_NAMESPACE)
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        - {name: GOMEMLIMIT, value: 400MiB}
        # For a judge with token: {name: judge, key: token}
        # - name: EVALATCH_SECRET_JUDGE_TOKEN
        #   valueFrom: {secretKeyRef: {name: judge, key: token}}
        ports:
        - {name: http, containerPort: 8090}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          timeoutSeconds: 5
          periodSeconds: 2
        lifecycle:
          preStop: {sleep: {seconds: 5}}
        resources:
          requests: {cpu: 50m, memory: 64Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: config, mountPath: /etc/evalatch, readOnly: true}
        - {name: operator, mountPath: /var/run/evalatch, readOnly: true}
      volumes:
      - name: config
        configMap: {name: evalatch-checker}
      - name: operator
        projected:
          sources:
          - serviceAccountToken: {path: token, audience: api.evalatch.dev, expirationSeconds: 3600}
          - configMap: {name: evalatch-ca}
