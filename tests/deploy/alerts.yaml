# For `promtool test rules`. Aircraft a dies in the air, b is switched off after landing, c is
# latched with a low battery, and d loses its autopilot in the air.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 5s
tests:
  - interval: 5s
    input_series:
      - {series: 'up{job="aerocell",instance="a"}', values: 1x5 0x20}
      - {series: 'aerocell_airborne{job="aerocell",instance="a"}', values: 1x5 stale}
      - {series: 'up{job="aerocell",instance="b"}', values: 1x5 0x20}
      - {series: 'aerocell_airborne{job="aerocell",instance="b"}', values: 1x3 0 0 stale}
      - {series: 'aerocell_airborne{job="aerocell",instance="c"}', values: 1x25}
      - {series: 'aerocell_control_stage{job="aerocell",instance="c",stage="latched"}', values: 1x25}
      - {series: 'aerocell_battery_ratio{job="aerocell",instance="c"}', values: 0.1x25}
      - {series: 'aerocell_airborne{job="aerocell",instance="d"}', values: 1x5 stale}
      - {series: 'aerocell_autopilot_heard{job="aerocell",instance="d"}', values: 1x5 0x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 90s
        exp_samples:
          - {labels: '{alertname="AircraftLostInFlight",instance="a"}', value: 1}
          - {labels: '{alertname="LatchedInFlight",instance="c"}', value: 1}
          - {labels: '{alertname="BatteryLowInFlight",instance="c"}', value: 1}
          - {labels: '{alertname="AutopilotLostInFlight",instance="d"}', value: 1}
