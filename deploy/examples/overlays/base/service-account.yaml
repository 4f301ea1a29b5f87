# The program runs as this account. Bind to it what the program needs; the runner needs nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pulumi
