# Gives each pod the name uav-N.mesh, which follows it from one address to the next.
apiVersion: v1
kind: Service
metadata:
  name: mesh
spec:
  clusterIP: None
  # A pod is ready once it has met its peers, so they must be able to find it before that.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: aerocell
  ports:
    - {name: grpc, port: 7600, appProtocol: grpc}
    - {name: monitor, port: 9600, appProtocol: http}
