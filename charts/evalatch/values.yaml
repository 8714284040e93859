# The operator and its shard pods run the same image.
image:
  repository: evalatch
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Shard pods name these too, so they must exist in each namespace that has runs.
imagePullSecrets: []

# The one namespace to serve, with Roles in place of ClusterRoles. Empty for all. See docs/install.md.
watchNamespace: ""
# Installs the CRDs and the admission policies that go with them. Turn it off where another installation has them.
clusterResources: true

# The most runs that go on at once; 0 sets no cap. The others wait, and namespaces take turns.
runs:
  max: 200
  maxPerNamespace: 20

# A NetworkPolicy on the operator's pods, which is installed once any of these is set; see docs/security.md.
networkPolicy:
  # Who may call each port, as a NetworkPolicy's peers. Empty lets anyone in.
  from:
    # 8080: Argo Rollouts and Flagger.
    gates: []
    # 8443: the API server, by its addresses, and pods that use the user API. Shards are always let in.
    api: []
    # 4317: deployed agents and Collectors.
    otlp: []
    # 8082: Prometheus.
    metrics: []
  # A NetworkPolicy's egress rules, which must cover DNS, the API server and the database. Empty lets everything out.
  egress: []

argoRollouts:
  # Installs the ClusterAnalysisTemplate "evalatch". When null, it does so if the cluster has Argo's CRDs.
  enabled: null

# An admission policy that refuses images which a gate has not cleared; see docs/admission.md.
admission:
  # Each is {namespace: shop, gate: support, workloads: [support]}.
  guards: []
  # Repositories that guarded workloads may use without a gate, such as a log shipper's.
  ungatedRepositories: []

access:
  # The namespaces whose traces and labels people reach with --remote; see docs/api.md. Each must exist.
  namespaces: []

notifications:
  # The hosts that gates may send webhooks to: NAME, NAME:PORT or *.DOMAIN.
  allowedHosts: [hooks.slack.com]

flux:
  # The hosts of source-controller, which alone are asked for a dataset's files: NAME or NAME:PORT, with no final dot.
  sourceHosts: ["source-controller.flux-system.svc.cluster.local:80"]
  # Flux's namespace, if Flux's own NetworkPolicies are there: the chart then adds one that lets the operator in.
  networkPolicyNamespace: ""

monitoring:
  # Installs a ServiceMonitor and a PrometheusRule. When null, it does so if the cluster has their CRDs.
  enabled: null
  # Added to both, for a Prometheus that selects them by label.
  labels: {}
  # Installs the Grafana dashboard as a ConfigMap with the label grafana_dashboard.
  dashboard: true

# How long an EvalRun and its traces are kept after it ends; 0s keeps all.
retention: 720h

# Production traces, but for those that a label or a scenario points to.
traces:
  # 0s sets no age.
  retention: 720h
  # Of all namespaces together. Keep it well under persistence.size.
  maxSize: 2Gi

# More than one needs postgres; see docs/replicas.md.
replicas: 1

postgres:
  # A Secret in the release's namespace with the URL of a PostgreSQL database, which then takes the volume's place.
  secret: ""
  key: url
  # A Secret whose ca.crt the server's certificate is verified with. Without one, the URL's sslmode decides.
  caSecret: ""

# How long each new CA lasts. A copy of its ConfigMap is good for two fifths of that; see docs/certificates.md.
caLifetime: 87600h

# The volume of the store, without postgres. It is kept when the chart is uninstalled.
persistence:
  size: 10Gi
  # Empty for the cluster's default class.
  storageClass: ""
  # A claim of your own, in place of a new one.
  existingClaim: ""
  # The store's file on it, if not evalatch.db; see "Restoring" in docs/operating.md.
  file: ""

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}

# Set fsGroup to null where the platform assigns one, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# Where the operator's pod runs.
nodeSelector: {}
tolerations: []
