# Make the Secret first, and name your image below; docs/deployment.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [daemon.yaml, actors.yaml]
images:
  - {name: fastrl, newName: registry.example.com/fastrl}
