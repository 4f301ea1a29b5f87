apiVersion: v2
name: stackjob
description: A Kubernetes operator that runs each Pulumi operation as a Job
# A release sets both versions.
version: 0.0.0
appVersion: dev
kubeVersion: ">=1.30.0-0"
