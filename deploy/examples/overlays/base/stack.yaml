apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: app
spec:
  stack: set-by-each-overlay
  programRef:
    name: app
  serviceAccountName: pulumi
  backend: file:///state
  envSecrets:
    - pulumi
  configRef:
    greeting:
      name: settings
      key: greeting
  secretsRef:
    apiToken:
      type: Secret
      secret:
        name: api
        key: token
  workspaceTemplate:
    spec:
      podTemplate:
        spec:
          containers:
            - name: pulumi
              volumeMounts:
                - name: state
                  mountPath: /state
          volumes:
            - name: state
              persistentVolumeClaim:
                claimName: pulumi-state
