apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: { name: gateway }
    spec: { selector: { app: gateway }, ports: [{ port: 8000 }] }
  - apiVersion: v1
    kind: Service
    metadata: { name: triton }
    spec: { selector: { app: triton }, ports: [{ port: 8001 }] }
  - apiVersion: v1
    kind: Service
    metadata: { name: receiver }
    # Make it a LoadBalancer on the archive's network, with `externalTrafficPolicy: Local` to keep callers' addresses.
    spec: { selector: { app: receiver }, ports: [{ port: 11112 }] }
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata:
      name: lungscreen
      annotations:
        nginx.ingress.kubernetes.io/proxy-body-size: 8g
        nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
        nginx.ingress.kubernetes.io/proxy-read-timeout: "600" # a large study takes over the default minute to store
        nginx.ingress.kubernetes.io/proxy-send-timeout: "600"
        nginx.ingress.kubernetes.io/enable-access-log: "false" # a STOW-RS URL may hold a study's UID
    spec:
      ingressClassName: nginx
      tls: [{ hosts: [lungscreen.example], secretName: lungscreen-tls }]
      rules:
        - host: lungscreen.example
          http:
            paths: [{ path: /, pathType: Prefix, backend: { service: { name: gateway, port: { number: 8000 } } } }]
  # Triton and the metrics ports ask for no credentials, so this is what guards them.
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: { name: lungscreen }
    spec:
      podSelector: { matchLabels: { part: lungscreen } }
      ingress:
        - from: [{ podSelector: { matchLabels: { part: lungscreen } } }]
        - from: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress-nginx } } }]
          ports: [{ port: 8000 }]
        - from: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]
          ports: [{ port: 9100 }, { port: 8002 }]
        - ports: [{ port: 11112 }]
