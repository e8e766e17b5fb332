# One list, so that the services can share one pod template.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: fetch }
    spec:
      selector: { matchLabels: { app: fetch } }
      template:
        metadata:
          labels: { app: fetch, part: lungscreen }
          annotations: &scraped { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
        spec: &pod
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: { runAsNonRoot: true, runAsUser: 10001, seccompProfile: { type: RuntimeDefault } }
          volumes:
            - { name: data, emptyDir: {} }
            - { name: site, secret: { secretName: lungscreen-site } }
          containers:
            - &container
              name: lungscreen
              image: lungscreen
              args: [worker, fetch, --data, /data]
              envFrom: [{ configMapRef: { name: lungscreen } }, { secretRef: { name: lungscreen } }]
              volumeMounts: [{ name: data, mountPath: /data }, { name: site, mountPath: /etc/lungscreen, readOnly: true }]
              resources: { requests: { cpu: 100m, memory: 512Mi }, limits: { memory: 4Gi } }
              securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
              livenessProbe:
                exec: { command: [sh, -c, "find /data/alive -mmin -2 | grep -q ."] }
                initialDelaySeconds: 60
                timeoutSeconds: 10 # the default second restarts a pod that is only busy
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: ingest }
    spec:
      selector: { matchLabels: { app: ingest } }
      template:
        metadata: { labels: { app: ingest, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [worker, ingest, --data, /data] }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: preprocessing }
    spec:
      selector: { matchLabels: { app: preprocessing } }
      template:
        metadata: { labels: { app: preprocessing, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [worker, preprocessing, --data, /data], resources: { requests: { cpu: "1", memory: 1Gi }, limits: { memory: 8Gi } } }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: radiomics }
    spec:
      selector: { matchLabels: { app: radiomics } }
      template:
        metadata: { labels: { app: radiomics, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [worker, radiomics, --data, /data] }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: inference }
    spec:
      selector: { matchLabels: { app: inference } }
      template:
        metadata: { labels: { app: inference, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [worker, inference, --data, /data] }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: lung-rads }
    spec:
      selector: { matchLabels: { app: lung-rads } }
      template:
        metadata: { labels: { app: lung-rads, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [worker, lung_rads, --data, /data] }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: risk }
    spec:
      selector: { matchLabels: { app: risk } }
      template:
        metadata: { labels: { app: risk, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [worker, risk, --data, /data] }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: report }
    spec:
      selector: { matchLabels: { app: report } }
      template:
        metadata: { labels: { app: report, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [worker, report, --data, /data] }] }
  # Of the next three, remove those that the site file has no entry for.
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: receiver }
    spec:
      selector: { matchLabels: { app: receiver } }
      template:
        metadata: { labels: { app: receiver, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [receiver, --data, /data] }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: consumer }
    spec:
      selector: { matchLabels: { app: consumer } }
      template:
        metadata: { labels: { app: consumer, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [consumer, --data, /data] }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: delivery }
    spec:
      selector: { matchLabels: { app: delivery } }
      template:
        metadata: { labels: { app: delivery, part: lungscreen }, annotations: *scraped }
        spec: { <<: *pod, containers: [{ <<: *container, args: [delivery, --data, /data] }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: gateway }
    spec:
      replicas: 2
      selector: { matchLabels: { app: gateway } }
      template:
        metadata: { labels: { app: gateway, part: lungscreen }, annotations: *scraped }
        spec:
          <<: *pod
          containers:
            - <<: *container
              args: [gateway, --data, /data, --port, "8000"]
              # Not /readyz: the gateway can take studies while a worker or Triton is away.
              readinessProbe: &answers { httpGet: { path: /healthz, port: 8000 }, timeoutSeconds: 10 }
              livenessProbe: { <<: *answers, initialDelaySeconds: 60 }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: triton }
    spec:
      strategy: { type: Recreate } # so that two versions of the models never serve at once
      selector: { matchLabels: { app: triton } }
      template:
        metadata:
          labels: { app: triton, part: lungscreen }
          annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8002" }
        spec:
          <<: *pod
          volumes: [{ name: shared-memory, emptyDir: { medium: Memory } }]
          containers:
            - <<: *container
              args: [triton, --host, 0.0.0.0, --port, "8001", --metrics-port, "8002"]
              envFrom: []
              volumeMounts: [{ name: shared-memory, mountPath: /dev/shm }]
              resources: { requests: { cpu: "2", memory: 2Gi }, limits: { memory: 8Gi } }
              # Triton listens only once it has loaded and warmed up every model.
              readinessProbe: &listens { tcpSocket: { port: 8001 }, timeoutSeconds: 10 }
              livenessProbe: *listens
              startupProbe: { <<: *listens, failureThreshold: 60 }
