# Every service on one host. docs/deployment.md says what .env and tls/ must hold; no password has a default.
name: lungscreen

x-settings: &settings
  LUNGSCREEN_DATABASE_URL: postgresql://lungscreen:${POSTGRES_PASSWORD:?}@postgres:5432/lungscreen
  LUNGSCREEN_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
  LUNGSCREEN_TRITON_URL: ${TRITON:-triton}:8001
  LUNGSCREEN_SITE: /etc/lungscreen/site.toml
  LUNGSCREEN_METRICS_HOST: 0.0.0.0
  LUNGSCREEN_METRICS_PORT: "9100"
  DICOM_CALLER: ${DICOM_CALLER:?}
  RABBITMQ_PASSWORD: ${RABBITMQ_PASSWORD:?}

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local } # which rotates; Docker's default fills the disk

x-lungscreen: &lungscreen
  <<: *hardened
  image: lungscreen
  pull_policy: never # the gateway builds it for all: builds of one name race, and no registry has it
  user: "10001"
  environment: *settings
  volumes:
    - studies:/data/studies
    - ./deploy/site.toml:/etc/lungscreen/site.toml:ro
    - ./tls:/tls:ro
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  # A service touches this file whenever it works or looks for work.
  healthcheck: { test: [CMD-SHELL, "find /data/alive -mmin -1 | grep -q ."], start_period: 1m }

services:
  proxy:
    <<: *hardened
    image: traefik:v3.5
    user: "10001"
    command:
      - --entrypoints.https.address=0.0.0.0:8443
      - --entrypoints.https.transport.respondingtimeouts.readtimeout=1h
      - --entrypoints.amqps.address=0.0.0.0:5671
      - --entrypoints.traefik.address=127.0.0.1:8080
      - --providers.file.filename=/etc/lungscreen/proxy.yml
      - --global.checknewversion=false
      - --global.sendanonymoususage=false
      - --ping
    ports: ["${BIND:-127.0.0.1}:443:8443", "${BIND:-127.0.0.1}:5671:5671"]
    volumes: ["./deploy/proxy.yml:/etc/lungscreen/proxy.yml:ro", "./tls:/tls:ro"]
    healthcheck: { test: [CMD, traefik, healthcheck, --ping] }

  gateway:
    <<: *lungscreen
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [gateway, --data, /data, --port, "8000"]
    environment:
      <<: *settings
      LUNGSCREEN_HOST: 0.0.0.0
      LUNGSCREEN_API_KEY: ${LUNGSCREEN_API_KEY:?}
      FORWARDED_ALLOW_IPS: "*" # only the proxy can reach it
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 1m
  receiver:
    <<: *lungscreen
    command: [receiver, --data, /data]
    ports: ["${BIND:-127.0.0.1}:11112:11112"]
  consumer: { <<: *lungscreen, command: [consumer, --data, /data] }
  delivery: { <<: *lungscreen, command: [delivery, --data, /data] }
  fetch: { <<: *lungscreen, command: [worker, fetch, --data, /data] }
  ingest: { <<: *lungscreen, command: [worker, ingest, --data, /data] }
  preprocessing: { <<: *lungscreen, command: [worker, preprocessing, --data, /data] }
  radiomics: { <<: *lungscreen, command: [worker, radiomics, --data, /data] }
  inference: { <<: *lungscreen, command: [worker, inference, --data, /data] }
  lung-rads: { <<: *lungscreen, command: [worker, lung_rads, --data, /data] }
  risk: { <<: *lungscreen, command: [worker, risk, --data, /data] }
  report: { <<: *lungscreen, command: [worker, report, --data, /data] }

  triton:
    <<: *lungscreen
    command: [triton, --host, 0.0.0.0, --port, "8001", --metrics-port, "8002"]
    environment: { LUNGSCREEN_MODELS: /models }
    volumes: ["${MODELS:-./triton_models}:/models:ro"]
    depends_on: {}
    shm_size: 1gb
    healthcheck:
      test: [CMD, python, -c, "import lungscreen.inference.backend as b; b.open_backend('127.0.0.1:8001').check()"]
      start_period: 5m
  triton-gpu:
    <<: *hardened
    profiles: [gpu]
    image: ${TRITON_GPU_IMAGE:-tritonserver:25.03-py3}
    user: "10001"
    command: [tritonserver, --model-repository=/models, "--model-config-name=${TRITON_CONFIG:-gpu}"]
    volumes: ["${MODELS:-./triton_models}:/models:ro"]
    shm_size: 1gb
    deploy: { resources: { reservations: { devices: [{ driver: nvidia, count: all, capabilities: [gpu] }] } } }
    healthcheck: { test: [CMD, curl, --fail, "http://127.0.0.1:8000/v2/health/ready"], start_period: 10m }

  postgres:
    <<: *hardened
    image: postgres:15-bookworm
    user: postgres
    # An error's statement and detail can hold patient facts.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment: { POSTGRES_USER: lungscreen, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}" }
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: { test: [CMD, pg_isready, --host, 127.0.0.1, --username, lungscreen], interval: 5s }
  redis:
    <<: *hardened
    image: redis:7.2-bookworm
    user: redis
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --dir, /data, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?}"]
    environment: { REDISCLI_AUTH: "${REDIS_PASSWORD:?}" }
    volumes: ["redis:/data"]
    healthcheck: { test: [CMD-SHELL, "redis-cli ping | grep -q PONG"], interval: 5s }
  rabbitmq:
    <<: *hardened
    image: rabbitmq:3.13
    user: rabbitmq
    hostname: rabbitmq # its data is filed under this name
    environment: { RABBITMQ_DEFAULT_USER: lungscreen, RABBITMQ_DEFAULT_PASS: "${RABBITMQ_PASSWORD:?}" }
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck: { test: [CMD, rabbitmq-diagnostics, --quiet, check_port_connectivity], start_period: 1m }

  prometheus:
    <<: *hardened
    image: prom/prometheus:v2.55.1
    user: nobody
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus, --storage.tsdb.retention.time=400d, "--web.listen-address=0.0.0.0:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck: { test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:9090/-/healthy"] }
  grafana:
    <<: *hardened
    image: grafana/grafana:11.6.0
    user: "472"
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      GF_SECURITY_COOKIE_SECURE: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SERVER_ROOT_URL: https://${PUBLIC_NAME:-localhost}/grafana/
      GF_SERVER_SERVE_FROM_SUB_PATH: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck: { test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:3000/api/health"] }

volumes: { studies: {}, postgres: {}, redis: {}, rabbitmq: {}, prometheus: {}, grafana: {} }
