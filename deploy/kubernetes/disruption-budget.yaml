apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: uav
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: aerocell
