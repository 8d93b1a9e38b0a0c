apiVersion: v1
kind: Namespace
metadata:
  name: aerocell
  labels:
    pod-security.kubernetes.io/enforce: restricted
