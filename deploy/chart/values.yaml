# The image of the operator, the page and the runner. The nodes that run Stacks must be able to pull it.
image: stackjob

# With more than one, the others stand by.
replicas: 1

# The namespaces whose Stacks the operator looks after, and in which it gets its rights. They have to exist.
# With none, the operator looks after every namespace.
watchNamespaces: []

# More flags for `stackjob operator`, such as --max-concurrent-runs=50.
extraArgs: []

# A workspaceTemplate.spec that lies under every Stack's: image, resources, placement.
workspaceDefaults: {}

# The SSH hosts that every Stack knows, besides the public forges: lines as ssh-keyscan prints them.
knownHosts: ""

# Laid over the operator's own requests and limits.
resources: {}

# Laid over the operator's pod spec. The page's pod takes nodeSelector, tolerations, imagePullSecrets and priorityClassName too.
podSpec: {}

# The web page, as the Service stackjob-page. It needs an authenticating proxy of yours in front.
page:
  enabled: false
  # The address at which people reach the page. Statuses, comments and notifications link to it.
  url: ""
  # More flags for `stackjob ui`, such as --namespaces=dev,prod.
  extraArgs: []
  # Laid over the page's own requests and limits.
  resources: {}

# A receiver for a forge's webhooks, as the Service stackjob-webhook. It needs an Ingress or a route of yours.
webhook:
  enabled: false
  # A Secret of yours in the release's namespace, whose key "secret" signs the webhooks.
  secretName: stackjob-webhook

# Let only those who are bound to the ClusterRole stackjob-approver approve a plan.
approvers:
  enabled: false

# A ServiceMonitor, alerts and a Grafana dashboard. They need the CRDs of the Prometheus Operator.
monitoring:
  enabled: false
  # The labels by which your Prometheus selects a ServiceMonitor and a PrometheusRule, such as release: kube-prometheus-stack.
  labels: {}

# Install and upgrade the CRDs. `helm uninstall` leaves them, and with them every Stack.
crds: true

# Install the admission policies. They refuse to delete what a destroyOnFinalize Stack needs for its destroy, check the names in
# approvals, and limit the operator's patches of namespaces, claims and volumes to one annotation.
guard: true

# Add Stacks, Programs and StackOperations to Kubernetes' own roles view, edit and admin.
userRoles: true

# For a second release in a cluster: leave the CRDs, the admission policies and the ClusterRoles to the first release.
secondRelease: false
