# Sources spread their vehicles over whichever of these replicas are alive.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: features
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: features}
  template:
    metadata:
      labels: {app.kubernetes.io/component: features}
    spec:
      containers:
        - name: service
          command: [python, -m, driveprint_features, --replica]
          resources:
            requests: {cpu: 250m, memory: 192Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: apps
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: apps}
  template:
    metadata:
      labels: {app.kubernetes.io/component: apps}
    spec:
      containers:
        - name: service
          command: [python, -m, driveprint_apps, --replica]
          resources:
            requests: {cpu: 250m, memory: 192Mi}
            limits: {memory: 2Gi}
---
# The virtual car. A fleet needs none: its vehicles connect to the gate.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: ingest}
  template:
    metadata:
      labels: {app.kubernetes.io/component: ingest}
    spec:
      containers:
        - name: service
          command: [python, -m, driveprint_ingest]
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 2Gi}
---
# Reports health. The kubelet does the restarting.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: supervisor
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: supervisor}
  template:
    metadata:
      labels: {app.kubernetes.io/component: supervisor}
    spec:
      containers:
        - name: service
          command: [python, -m, driveprint_supervisor]
          resources:
            requests: {cpu: 50m, memory: 96Mi}
            limits: {memory: 512Mi}
