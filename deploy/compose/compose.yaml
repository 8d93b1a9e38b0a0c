# Three daemons, simulated aircraft and traffic for them, and the dashboard. See docs/containers.md.
name: aerocell

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  pull_policy: never # No registry has these images. One service builds each.
  logging: {driver: local}

x-tools: &tools
  <<: *confined
  image: aerocell-tools:0.1.0

# Each member's key is made in its own volume, which only that member mounts afterwards.
x-enrol: &enrol
  <<: *tools
  entrypoint: [sh, /enrol.sh]
  configs: [{source: enrol, target: /enrol.sh}]
  network_mode: none

x-aircraft: &aircraft
  <<: *confined
  image: aerocell:0.1.0
  restart: unless-stopped
  stop_grace_period: 15s
  mem_limit: 512m
  healthcheck:
    test:
      - CMD
      - python3
      - -c
      - import urllib.request as u; u.build_opener(u.ProxyHandler({})).open("http://127.0.0.1:9600/readyz")
    interval: 5s
    timeout: 4s
    start_period: 60s

x-enrolled: &enrolled {condition: service_completed_successfully}

x-healthy: &healthy
  uav-1: {condition: service_healthy}
  uav-2: {condition: service_healthy}
  uav-3: {condition: service_healthy}

services:
  enrol-uav-1:
    <<: *enrol
    build: {context: ../.., dockerfile: deploy/container/Dockerfile, target: tools}
    command: [uav-1, aircraft]
    volumes: ["authority:/var/lib/aerocell", "uav-1-keys:/etc/aerocell"]
  enrol-uav-2:
    <<: *enrol
    command: [uav-2, aircraft]
    volumes: ["authority:/var/lib/aerocell", "uav-2-keys:/etc/aerocell"]
  enrol-uav-3:
    <<: *enrol
    command: [uav-3, aircraft]
    volumes: ["authority:/var/lib/aerocell", "uav-3-keys:/etc/aerocell"]
  enrol-operator:
    <<: *enrol
    command: [operator, operator]
    volumes: ["authority:/var/lib/aerocell", "operator-keys:/etc/aerocell"]

  uav-1:
    <<: *aircraft
    build: {context: ../.., dockerfile: deploy/container/Dockerfile, target: daemon}
    depends_on: {enrol-uav-1: *enrolled}
    volumes: ["uav-1-keys:/etc/aerocell:ro", "uav-1-state:/var/lib/aerocell"]
  uav-2:
    <<: *aircraft
    depends_on: {enrol-uav-2: *enrolled}
    volumes: ["uav-2-keys:/etc/aerocell:ro", "uav-2-state:/var/lib/aerocell"]
  uav-3:
    <<: *aircraft
    depends_on: {enrol-uav-3: *enrolled}
    volumes: ["uav-3-keys:/etc/aerocell:ro", "uav-3-state:/var/lib/aerocell"]

  # It has the authority, to make a key for each flight stack and base station that it plays.
  traffic:
    <<: *tools
    depends_on: *healthy
    volumes: ["authority:/var/lib/aerocell"]
    command: [rehearse, authority]
    restart: unless-stopped

  dashboard:
    <<: *tools
    depends_on: {<<: *healthy, enrol-operator: *enrolled}
    volumes: ["operator-keys:/etc/aerocell:ro"]
    command: [dashboard, --keys, /etc/aerocell, --via, "uav-1:7600", --listen, "0.0.0.0:7680"]
    ports: ["127.0.0.1:7680:7680"]
    restart: unless-stopped

configs:
  enrol: {file: ./enrol.sh}

volumes:
  authority:
  operator-keys:
  uav-1-keys:
  uav-2-keys:
  uav-3-keys:
  uav-1-state:
  uav-2-state:
  uav-3-state:
