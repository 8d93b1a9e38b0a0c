apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: uav
spec:
  serviceName: mesh
  replicas: 3
  ordinals: {start: 1} # So that pods have the plan's names.
  podManagementPolicy: Parallel # No founder is ready until all have met.
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: aerocell
  template:
    metadata:
      labels:
        app.kubernetes.io/name: aerocell
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9600"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: aerocell
      initContainers:
        # Makes the key on the pod's own volume, and waits for enrol.sh to bring its certificate.
        - name: enrol
          image: aerocell
          command: [sh, -ec]
          args:
            - |
              trap exit TERM
              [ -e config/key.pem ] || aerocelld keygen "$POD_NAME" config
              chmod 600 config/key.pem # fsGroup may have opened it to the group.
              until [ -e config/enrolled ]; do sleep 1; done
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/aerocell}
      containers:
        - name: aerocelld
          image: aerocell
          args: [run, --config, /var/lib/aerocell/config/aerocell.toml, --log-format, json]
          ports:
            - {name: grpc, containerPort: 7600}
            - {name: monitor, containerPort: 9600}
          # Kubernetes's own gRPC probe has no TLS, so these use the monitor's port.
          startupProbe:
            httpGet: {path: /livez, port: monitor}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /livez, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 4
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 4
          resources: # No limit on CPU: throttling would stall heartbeats during training.
            requests: {cpu: 250m, memory: 192Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/aerocell}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
