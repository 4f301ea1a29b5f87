apiVersion: v1
kind: Secret
metadata:
  name: passphrase
  namespace: demo
stringData:
  PULUMI_CONFIG_PASSPHRASE: only-for-the-demo
---
apiVersion: pulumi.com/v1
kind: Program
metadata:
  name: hello
  namespace: demo
program:
  config:
    greeting:
      type: string
  resources:
    message:
      type: ledger:index:Item
      properties: {name: message, value: "${greeting}", createSeconds: 2}
    reply:
      type: ledger:index:Item
      properties: {name: reply, value: "You said: ${message.value}", createSeconds: 2}
  outputs:
    reply: ${reply.value}
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: hello
  namespace: demo
spec:
  stack: dev
  programRef:
    name: hello
  config:
    greeting: Hello from a Job
  backend: file:///state
  envSecrets: [passphrase]
  destroyOnFinalize: true
  workspaceTemplate:
    spec:
      env:
        - name: LEDGER_DIR
          value: /state/cloud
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
                claimName: state
