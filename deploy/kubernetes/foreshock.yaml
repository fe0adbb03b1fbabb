# Needs an image in your registry, your brokers in the ConfigMap, and the Secret `foreshock`. See docs/deploy.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: foreshock
  labels: {app.kubernetes.io/name: foreshock}
data:
  foreshock.toml: |
    kafka = "kafka:9092"
    topic = ["news"]
    # For workers.yaml:
    # embedded_topic = "news-embedded"
    # language = "en"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: foreshock
  labels: {app.kubernetes.io/name: foreshock}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: foreshock
  labels: {app.kubernetes.io/name: foreshock}
spec:
  # A store has one writer, so the old pod ends before the new one starts.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: foreshock}
  template:
    metadata:
      labels: {app.kubernetes.io/name: foreshock}
    spec:
      # Or the Service below would set FORESHOCK_PORT=tcp://..., which is no port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: foreshock
          image: registry.example/foreshock:0.1.0
          env:
            - {name: FORESHOCK_CONFIG, value: /etc/foreshock/foreshock.toml}
          envFrom:
            - secretRef: {name: foreshock}  # FORESHOCK_TOKEN, and any other secret setting
          ports:
            - {name: http, containerPort: 8377}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 2Gi}
            # The CPU limit also sets the number of embedding threads.
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/foreshock}
            - {name: config, mountPath: /etc/foreshock, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: foreshock}
        - name: config
          configMap: {name: foreshock}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: foreshock
  labels: {app.kubernetes.io/name: foreshock}
spec:
  # The pod is not ready while its broker is unreachable, which is just when its metrics are wanted.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: foreshock}
  ports:
    - {name: http, port: 8377, targetPort: http}
