"""How the daemon is, told to operators, probes, Prometheus and systemd."""
