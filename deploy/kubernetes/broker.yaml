apiVersion: apps/v1
kind: Deployment
metadata:
  name: broker
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: broker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: broker}
    spec:
      containers:
        - name: service
          command: [python, -m, driveprint_broker, --bus, "tcp://0.0.0.0:5550", --listen, "0.0.0.0:5560"]
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: broker
spec:
  selector: {app.kubernetes.io/component: broker}
  ports:
    - {name: subscribe, port: 5550}
    - {name: publish, port: 5551}
    - {name: request, port: 5552}
    - {name: observe, port: 5553}
---
# For readers and remote vehicles. Make it a LoadBalancer to admit them from outside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: gate
spec:
  selector: {app.kubernetes.io/component: broker}
  ports:
    - {name: subscribe, port: 5560}
    - {name: publish, port: 5561}
    - {name: request, port: 5562}
