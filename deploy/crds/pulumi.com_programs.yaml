---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: programs.pulumi.com
spec:
  group: pulumi.com
  names:
    categories:
    - pulumi
    kind: Program
    listKind: ProgramList
    plural: programs
    singular: program
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.artifact.revision
      name: Revision
      type: string
    - jsonPath: .status.artifact.url
      name: URL
      priority: 10
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Program is a Pulumi YAML project that Stacks in its namespace
          can deploy.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          program:
            description: |-
              The body of a Pulumi.yaml: config, variables, resources, outputs, packages and whatever else Pulumi YAML takes. The
              project is always named after the Program.
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: The revision of the Program that the operator last saw, and
              the Pulumi.yaml that it renders to.
            properties:
              artifact:
                description: The Pulumi.yaml that the Program renders to.
                properties:
                  digest:
                    description: Digest of the file.
                    type: string
                  lastUpdateTime:
                    description: When the revision was seen.
                    format: date-time
                    type: string
                  metadata:
                    additionalProperties:
                      type: string
                    description: Not used.
                    type: object
                  path:
                    description: A name for the file.
                    type: string
                  revision:
                    description: The Program's generation.
                    type: string
                  size:
                    description: Size of the file in bytes.
                    format: int64
                    type: integer
                  url:
                    description: The address of the Program in the Kubernetes API.
                    type: string
                required:
                - lastUpdateTime
                - path
                - revision
                - url
                type: object
              observedGeneration:
                description: The generation that artifact describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
