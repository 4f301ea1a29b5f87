# The whole install. To use your own build of the image, add to an overlay:
#
#   images: [{name: stackjob, newName: registry.example.com/stackjob, newTag: v1.0.0}]
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stackjob-system
resources:
  - namespace.yaml
  - ../crds
  - ../guard
  - ../operator
  - ../roles
