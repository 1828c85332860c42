"""Takes ORIGIN NETWORK SECONDS URL..., and prints the Python client's checks a second: from a snapshot, and by asking."""

import sys
import time

from teppi_teppi_client import Teppi

origin, network, seconds, *urls = sys.argv[1:]
teppi = Teppi(origin)


def one_pass() -> None:
    for url in urls:
        if not teppi.check(url, method="GET", network=network)["observed"]["pay_to"]:
            sys.exit(f"{url} has no observed offer")


def rate() -> float:
    one_pass()
    began, checks = time.perf_counter(), 0
    while time.perf_counter() - began < float(seconds):
        one_pass()
        checks += len(urls)
    return checks / (time.perf_counter() - began)


asking = rate()
teppi.fetch_snapshot()
print(rate(), asking)
