apiVersion: apps/v1
kind: Deployment
metadata:
  name: accelerator
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app.kubernetes.io/component: accelerator}
  template:
    metadata:
      labels: {app.kubernetes.io/component: accelerator}
    spec:
      containers:
        - name: service
          command: [python, -m, driveprint_accelerator, --replica, --backend, rtl]
          resources:
            requests: {cpu: 500m, memory: 128Mi}
            limits: {memory: 512Mi}
---
# A simulated core uses CPU only while it evaluates, so its CPU is its load.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: accelerator
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: accelerator}
  minReplicas: 1
  maxReplicas: 16
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
