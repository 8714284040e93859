apiVersion: apps/v1
kind: Deployment
metadata:
  name: support
spec:
  selector:
    matchLabels: {app: support}
  template:
    metadata:
      labels: {app: support}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: agent
        image: agent
        args: ["-listen=:8080"]
        env:
        - {name: TOOLS_URL, value: "http://tools"}
        envFrom:
        - configMapRef: {name: prompt}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
        readinessProbe:
          httpGet: {path: /, port: 8080}
          periodSeconds: 1
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
      volumes:
      - {name: tmp, emptyDir: {}}
