apiVersion: apps/v1
kind: Deployment
metadata:
  name: trainer
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: trainer}
  template:
    metadata:
      labels: {app.kubernetes.io/component: trainer}
    spec:
      containers:
        - name: service
          command: [python, -m, driveprint_trainer]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: profiles, mountPath: /profiles}
      volumes:
        - name: profiles
          persistentVolumeClaim: {claimName: profiles}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: profiles
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
