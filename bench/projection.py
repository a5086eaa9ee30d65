"""Projects a cold build onto a cluster, from the stages of a recorded one. It measures nothing.

A build takes at least as long as the slowest of four things: the workers' share of the work, the
client's share, the link between them, and cicc then ptxas on the slowest file.
"""

from dataclasses import dataclass
from typing import Any

REMOTE_STAGES = ("cicc", "ptxas")
WORKERS = (64, 512)
CLIENT_CORES = 16
LINK_BYTES_PER_SECOND = 1e9 / 8
# The workload as it is, and a project that is large enough to want a cluster.
COPIES = (1, 100)


@dataclass(frozen=True)
class Load:
    """What a cold build consists of. Times are in seconds."""

    files: int
    remote: float
    local: float
    longest_chain: float
    transferred_bytes: int

    @classmethod
    def of(cls, journal: list[dict[str, Any]], transferred_bytes: int) -> "Load":
        remote = local = longest_chain = 0.0
        for job in journal:
            slowest: dict[str, float] = {}
            for step in job["stages"]:
                seconds = step["elapsed"]["secs"] + step["elapsed"]["nanos"] / 1e9
                if step["stage"] in REMOTE_STAGES:
                    slowest[step["stage"]] = max(seconds, slowest.get(step["stage"], 0))
                    remote += seconds
                else:
                    local += seconds
            longest_chain = max(longest_chain, sum(slowest.values()))
        return cls(len(journal), remote, local, longest_chain, transferred_bytes)

    def alone(self, copies: int) -> float:
        return max(copies * (self.remote + self.local) / CLIENT_CORES, self.longest_chain)

    def bounds(self, copies: int, workers: int) -> dict[str, float]:
        return {
            "the workers": copies * self.remote / workers,
            "the client's own stages": copies * self.local / CLIENT_CORES,
            "the link": copies * self.transferred_bytes / LINK_BYTES_PER_SECOND,
            "the slowest file": self.longest_chain,
        }


def describe(load: Load) -> list[str]:
    sentences = [
        f"Recorded for {load.files} files: {load.remote:.0f} s of cicc and ptxas, "
        f"{load.local:.0f} s of other stages, {load.longest_chain:.0f} s for the slowest file, "
        f"{load.transferred_bytes / 1e6:.0f} MB transferred. The projections assume a client with "
        f"{CLIENT_CORES} cores, a link of 1 Gbit/s, and idle workers as fast as this machine."
    ]
    for copies in COPIES:
        for workers in WORKERS:
            bounds = load.bounds(copies, workers)
            bound = max(bounds, key=bounds.__getitem__)
            sentences.append(
                f"PROJECTION, {copies * load.files} files on {workers} workers: at best "
                f"{bounds[bound]:.0f} s, bound by {bound}; {load.alone(copies):.0f} s without them."
            )
    return sentences
