apiVersion: apps/v1
kind: Deployment
metadata:
  name: fastrl-actors
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: fastrl, app.kubernetes.io/component: actor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fastrl, app.kubernetes.io/component: actor}
    spec:
      terminationGracePeriodSeconds: 30 # to hand its envs over
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        # An actor listens on nothing and reconnects by itself, so it has no probe.
        - name: actor
          image: fastrl:0.1.0
          command:
            - fastrl-actor
            - --connect=fastrld:7433
            - --token-file=/credentials/actor.token
            - --tls-ca=/credentials/tls.crt
          workingDir: /
          resources:
            requests: {cpu: "1"}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /credentials, readOnly: true}
      volumes:
        - name: credentials
          secret:
            secretName: fastrl-credentials
            defaultMode: 288 # 0440
            items:
              - {key: actor.token, path: actor.token}
              - {key: tls.crt, path: tls.crt}
