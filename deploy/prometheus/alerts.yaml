# Examples. They suit a scrape every 5 s, by a job named aerocell.
groups:
  - name: aerocell-flight
    rules:
      - alert: AircraftLostInFlight
        expr: >
          up{job="aerocell"} == 0
          and on (job, instance) last_over_time(aerocell_airborne[1h]) == 1
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} was in the air, and no longer answers. Tell its pilot."
      - alert: AutopilotLostInFlight
        expr: >
          aerocell_autopilot_heard == 0
          and on (job, instance) last_over_time(aerocell_airborne[1h]) == 1
        for: 5s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.aircraft }} was in the air, and hears no telemetry. Tell its pilot."
      - alert: LatchedInFlight
        expr: >
          aerocell_control_stage{stage="latched"} == 1
          and on (job, instance) aerocell_airborne == 1
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.aircraft }} is not being steered. Resume it, or have it landed."
      - alert: BatteryLowInFlight
        expr: aerocell_battery_ratio < 0.2 and on (job, instance) aerocell_airborne == 1
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.aircraft }} has under 20% of its charge. See that it is coming down."
      - alert: ControlLoopLate
        expr: increase(aerocell_control_periods_late_total[1m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.aircraft }} decides late. See what else runs on its board."
  - name: aerocell-mesh
    rules:
      - alert: MostOfFleetUnreachable
        expr: 2 * (aerocell_roster_linked + 1) <= aerocell_roster_size
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.aircraft }} has no links to a majority. Check its radio."
      - alert: NoLeader
        expr: aerocell_has_leader == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.aircraft }} knows no leader, so it learns nothing. It still flies."
      - alert: LedgerBehind
        expr: scalar(max(aerocell_ledger_height)) - aerocell_ledger_height > 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.aircraft }} is blocks behind the fleet. Check its link and its disk."
      - alert: Fault
        expr: aerocell_fault == 1
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.aircraft }} has a {{ $labels.subject }} fault. See its status."
      - alert: Restarting
        expr: changes(process_start_time_seconds{job="aerocell"}[10m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. See its journal."
