# Scrapes hwmond-prometheus.service on each machine. Keep the interval equal to that unit's WINDOW.
rule_files:
  - hwmond.rules.yml

scrape_configs:
  - job_name: hwmond
    scrape_interval: 15s
    static_configs:
      - targets:
          - 127.0.0.1:9947
