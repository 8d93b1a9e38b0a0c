"""A network between namespaces, routed by a thread here, so that any link can be made bad."""

import fcntl
import heapq
import itertools
import os
import random
import select
import struct
import subprocess
import threading
import time

TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001
GROUND = 1  # The test's own host number. Its links are always good.


def ip(*words, prefix=()):
    subprocess.run([*prefix, "ip", *map(str, words)], check=True)


class Air:
    def __init__(self):
        self.cut = set()  # (from, to) host numbers.
        self.delay_s = self.jitter_s = self.loss = 0.0
        self.bytes_between_aircraft = 0
        self._devices, self._holders, self._stopping = {}, [], False
        self._thread = threading.Thread(target=self._route)
        self._attach(GROUND, ())

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        for holder in self._holders:
            holder.communicate()
        for device in self._devices.values():
            os.close(device)

    def add_host(self, number):
        """Returns the words that run a command on that host, whose address is 10.77.0.`number`."""
        command = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        holder.stdout.readline()
        self._holders.append(holder)
        prefix = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        self._attach(number, prefix, holder.pid)
        return prefix

    def _attach(self, number, prefix, pid=None):
        device, name = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK), f"air{number}"
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TUN_NO_PI))
        if pid:
            ip("link", "set", name, "netns", pid)
        ip("address", "add", f"10.77.0.{number}/24", "dev", name, prefix=prefix)
        ip("link", "set", name, "txqueuelen", 5000, "up", prefix=prefix)
        self._devices = {**self._devices, number: device}

    def _route(self):
        rng, order, in_flight, last_due_s = random.Random(1), itertools.count(), [], {}
        while not self._stopping:
            wait_s = min(0.05, max(0, in_flight[0][0] - time.monotonic())) if in_flight else 0.05
            for device in select.select(list(self._devices.values()), [], [], wait_s)[0]:
                packet = os.read(device, 2048)
                link, due_s = (packet[15], packet[19]), time.monotonic()
                if packet[0] >> 4 != 4 or link[1] not in self._devices or link in self.cut:
                    continue
                if GROUND not in link:
                    self.bytes_between_aircraft += len(packet)
                    if rng.random() < self.loss:
                        continue
                    due_s += self.delay_s + rng.uniform(-self.jitter_s, self.jitter_s)
                    due_s = last_due_s[link] = max(due_s, last_due_s.get(link, 0))  # As radios do.
                heapq.heappush(in_flight, (due_s, next(order), link[1], packet))
            while in_flight and in_flight[0][0] <= time.monotonic():
                _, _, number, packet = heapq.heappop(in_flight)
                os.write(self._devices[number], packet)
