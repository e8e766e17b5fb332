# The secrets `lungscreen`, `lungscreen-site` and `lungscreen-tls` are yours to make; see docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata: { name: lungscreen }
data:
  LUNGSCREEN_HOST: 0.0.0.0
  LUNGSCREEN_METRICS_HOST: 0.0.0.0
  LUNGSCREEN_METRICS_PORT: "9100"
  LUNGSCREEN_SITE: /etc/lungscreen/site.toml
  LUNGSCREEN_TRITON_URL: triton:8001
  FORWARDED_ALLOW_IPS: "*" # the network policy lets only the ingress in
