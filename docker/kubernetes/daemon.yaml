apiVersion: v1
kind: Service
metadata:
  name: fastrld
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: fastrl, app.kubernetes.io/component: daemon}
  ports:
    - {name: grpc, port: 7433}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: fastrld
spec:
  serviceName: fastrld
  replicas: 1 # daemons do not share a queue
  selector:
    matchLabels: {app.kubernetes.io/name: fastrl, app.kubernetes.io/component: daemon}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fastrl, app.kubernetes.io/component: daemon}
    spec:
      terminationGracePeriodSeconds: 120 # for the last checkpoints
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: daemon
          image: fastrl:0.1.0
          command:
            - fastrld
            - --data-dir=/var/lib/fastrl
            - --listen=0.0.0.0:7433
            - --tls-cert=/credentials/tls.crt
            - --tls-key=/credentials/tls.key
            - --token-file=/credentials/client.token
            - --actor-token-file=/credentials/actor.token
          ports:
            - {name: grpc, containerPort: 7433}
          # The kubelet speaks no TLS, and the port answers health checks, and nothing else, without it.
          startupProbe: {grpc: {port: 7433}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {grpc: {port: 7433}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 7433}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
          # The daemon admits jobs by these limits.
          resources:
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/fastrl}
            - {name: credentials, mountPath: /credentials, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: credentials
          secret: {secretName: fastrl-credentials, defaultMode: 288} # 0440
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
