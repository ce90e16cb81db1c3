apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - schedule.yaml
configMapGenerator:
  - name: bitesurv-job
    files: [rayjob.yaml, nightly.toml]
generatorOptions:
  disableNameSuffixHash: true  # rayjob.yaml refers to this map by name
