# Stacks in other states, so that the page has something to show. The kustomization gives them the rest of hello's spec.
apiVersion: pulumi.com/v1
kind: Program
metadata:
  name: database
  namespace: demo
program:
  resources:
    primary:
      type: ledger:index:Item
      properties: {name: primary, value: large, createSeconds: 5}
    replica:
      type: ledger:index:Item
      properties: {name: replica, value: "follows ${primary.name}", createSeconds: 5}
  outputs:
    host: ${primary.name}
    password:
      fn::secret: only-for-the-demo
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: database
  namespace: demo
spec:
  stack: dev
  programRef: {name: database}
  approval: Manual
  prerequisites: [{name: hello}]
---
apiVersion: pulumi.com/v1
kind: Program
metadata:
  name: service
  namespace: demo
program:
  resources:
    server:
      type: ledger:index:Item
      properties: {name: "server-${pulumi.stack}", value: small}
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: shop
  namespace: demo
spec:
  stack: shop
  programRef: {name: service}
  prerequisites: [{name: database}]
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: mailer
  namespace: demo
spec:
  stack: mailer
  programRef: {name: service}
  secretsRef:
    token: {type: Secret, secret: {name: mail, key: token}}
