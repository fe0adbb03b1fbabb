# Optional. Needs foreshock.yaml, with the lines for workers switched on in its ConfigMap. See docs/scaling.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: foreshock-worker
  labels: {app.kubernetes.io/name: foreshock-worker}
spec:
  replicas: 2  # as many as the raw topics have partitions, at most
  selector:
    matchLabels: {app.kubernetes.io/name: foreshock-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: foreshock-worker}
    spec:
      # Or the Services would set FORESHOCK_PORT=tcp://..., which is no port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: registry.example/foreshock:0.1.0
          args: [worker]
          env:
            - {name: FORESHOCK_CONFIG, value: /etc/foreshock/foreshock.toml}
          envFrom:
            - secretRef: {name: foreshock}
          ports:
            - {name: http, containerPort: 8377}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 512Mi}
            # The CPU limit also sets the number of embedding threads.
            limits: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/lib/foreshock}
            - {name: config, mountPath: /etc/foreshock, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: cache
          emptyDir: {}
        - name: config
          configMap: {name: foreshock}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: foreshock-worker
  labels: {app.kubernetes.io/name: foreshock-worker}
spec:
  clusterIP: None  # its name resolves to every worker, so that each can be scraped
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: foreshock-worker}
  ports:
    - {name: http, port: 8377, targetPort: http}
