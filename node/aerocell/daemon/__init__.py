"""The shell around the cores: config, gRPC services, threads, signals and the real clock."""
