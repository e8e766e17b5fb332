# Traefik's routes: everything that leaves the private network is behind TLS.
tls:
  stores:
    default:
      defaultCertificate: { certFile: /tls/certificate.pem, keyFile: /tls/key.pem }
http:
  routers:
    gateway: { entryPoints: [https], rule: "PathPrefix(`/`)", service: gateway, tls: {} }
    grafana: { entryPoints: [https], rule: "PathPrefix(`/grafana`)", service: grafana, tls: {} }
  services:
    gateway: { loadBalancer: { servers: [{ url: "http://gateway:8000" }] } }
    grafana: { loadBalancer: { servers: [{ url: "http://grafana:3000" }] } }
tcp:
  routers:
    rabbitmq: { entryPoints: [amqps], rule: "HostSNI(`*`)", service: rabbitmq, tls: {} }
  services:
    rabbitmq: { loadBalancer: { servers: [{ address: "rabbitmq:5672" }] } }
