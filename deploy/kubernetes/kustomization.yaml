# Needs the Secret `driveprint-keys`. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: driveprint

resources:
  - namespace.yaml
  - broker.yaml
  - trainer.yaml
  - pipeline.yaml
  - accelerator.yaml
  - dashboard.yaml

images:
  - name: driveprint
    newTag: latest

labels:
  - pairs: {app.kubernetes.io/name: driveprint}
    includeSelectors: true

patches:
  # What every service has in common. The first container of each pod is the service.
  - path: every-service.yaml
    target: {kind: Deployment}
