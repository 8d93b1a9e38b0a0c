"""gRPC over mutual TLS. There is no plaintext mode."""
