"""The gRPC services, by which all but MAVLink enters and leaves. Each call passes the gate."""
