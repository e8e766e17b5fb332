global: { scrape_interval: 15s, evaluation_interval: 15s }
rule_files: [alerts.yml]
scrape_configs:
  # By DNS, so that every replica of a scaled service is found.
  - job_name: lungscreen
    dns_sd_configs:
      - type: A
        port: 9100
        names: [gateway, receiver, consumer, delivery, fetch, ingest, preprocessing, radiomics, inference, lung-rads, risk, report]
  - job_name: triton
    dns_sd_configs:
      - { type: A, port: 8002, names: [triton, triton-gpu] }
