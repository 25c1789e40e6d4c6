# Reach it with `kubectl port-forward`, at the link in its log.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: dashboard}
  template:
    metadata:
      labels: {app.kubernetes.io/component: dashboard}
    spec:
      containers:
        - name: service
          command: [python, -m, driveprint_dashboard, --host, 0.0.0.0, --print-link]
          env:
            # It keeps only its link there.
            - {name: DRIVEPRINT_HOME, value: /tmp/home}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 1Gi}
