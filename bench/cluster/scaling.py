"""A model, and not a measurement, of a step on many machines with one core each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

COLLECTIVES = 3  # the roll call, the reduce-scatter and the all-gather


@dataclass(frozen=True)
class Network:
    name: str
    bytes_per_second: float
    latency: float
    uses_tcp: bool


NETWORKS = (
    Network("1 Gb Ethernet", 1e9 / 8, 50e-6, uses_tcp=True),
    Network("10 Gb Ethernet", 10e9 / 8, 25e-6, uses_tcp=True),
    Network("100 Gb InfiniBand", 100e9 / 8, 2e-6, uses_tcp=False),
)


@dataclass(frozen=True)
class Measured:
    """All but the first are for one step of two ranks."""

    seconds_per_row: float
    bytes_sent: float  # by each
    tcp_seconds: float
    message_seconds: float  # through shared memory

    def communication(self, network: Network, machines: int) -> float:
        volume = 2 * (machines - 1) / machines  # as a multiple of that for two ranks
        wire = self.bytes_sent / network.bytes_per_second
        software = self.tcp_seconds if network.uses_tcp else self.message_seconds
        hops = COLLECTIVES * math.ceil(math.log2(machines))
        return volume * (wire + software) + hops * network.latency


def table(measured: Measured) -> Iterator[str]:
    yield (
        "| Network | Machines | Communication in a step | Speed-up, 256 rows in all "
        "| 256 each | 4,096 each | Rows each for half the ideal |"
    )
    yield "|---|---|---|---|---|---|---|"
    for network in NETWORKS:
        for machines in (8, 64):
            seconds = measured.communication(network, machines)
            even_rows = seconds / measured.seconds_per_row
            gains = [machines * rows / (rows + even_rows) for rows in (256 / machines, 256, 4096)]
            cells = " | ".join(f"{gain:.2g}×" for gain in gains)
            yield (
                f"| {network.name} | {machines} | {seconds * 1e3:.2g} ms | {cells} "
                f"| {float(f'{even_rows:.2g}'):,.0f} |"
            )
