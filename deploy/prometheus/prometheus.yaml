global:
  scrape_interval: 5s
  scrape_timeout: 4s
  evaluation_interval: 5s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: aerocell
    static_configs:
      - targets: ["uav-1:9600", "uav-2:9600", "uav-3:9600"]
