"""A base station: it reports one vehicle and its own measurements, and is told its channel.

    pip install grpcio grpcio-tools
    cd proto && python ../examples/report_client.py HOST:PORT KEYS LATITUDE LONGITUDE

KEYS is a folder certified with `--role reporter`, under the aircraft's name.
"""

import sys
import time
from pathlib import Path

import grpc

reports, report_services = grpc.protos_and_services("aerocell/wire/reports.proto")
payload, payload_services = grpc.protos_and_services("aerocell/wire/payload.proto")

address, keys = sys.argv[1], Path(sys.argv[2])
latitude_deg, longitude_deg = map(float, sys.argv[3:5])

files = ((keys / name).read_bytes() for name in ("authority.pem", "key.pem", "certificate.pem"))
any_aircraft = [("grpc.ssl_target_name_override", "aircraft.aerocell")]
with grpc.secure_channel(address, grpc.ssl_channel_credentials(*files), any_aircraft) as channel:
    report = reports.Report(
        vehicle_id="cab-7",
        time_unix_s=[time.time()],
        latitude_deg=[latitude_deg],
        longitude_deg=[longitude_deg],
    )
    receipt = report_services.ReportsStub(channel).Send(report, timeout=10)
    print(f"accepted {receipt.accepted}, dropped {dict(receipt.dropped)}")

    measured = payload.PayloadReport(measurement={"attached": 1, "sinr_db": [12.5]})
    assignment = payload_services.PayloadStub(channel).Exchange(measured, timeout=10)
    print(f"channel {assignment.channel}" if assignment.HasField("channel") else "no channel yet")
