"""Small runs while other work keeps every core busy."""

import os
import subprocess
import sys

from harness import Row, measure

ORDER = 68
SPIN = "while True: pass"


def rows(bench):
    service = bench.serve()
    service.settle()
    small, cores = service.connect().job("print(1+1)", "2\n"), len(os.sched_getaffinity(0))
    [alone] = measure(small)

    def busy_guest():
        http = service.connect()
        http.socket.sendall(http.encode("POST", "/v1/execute_code", {"code": SPIN}))
        return http.close

    def busy_process():
        process = subprocess.Popen([sys.executable, "-c", SPIN])
        return lambda: (process.kill(), process.wait())

    for label, start in (("guests", busy_guest), ("other processes", busy_process)):
        stops = [start() for _ in range(cores)]
        try:
            [meanwhile] = measure(small, seconds=1.5)
        finally:
            for stop in stops:
                stop()
        yield Row(f"`print(1+1)`, median, beside busy {label}", meanwhile.median, "alone", alone.median)
        yield Row("The same, 99th percentile", meanwhile.p99, "alone", alone.p99)
