"""Watches the peak memory of one program's processes, their children aside."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.results import Section

INTERVAL_SECONDS = 0.01


class PeakMemory:
    """The most that any process of `program` held. `getrusage` would count its children too."""

    def __init__(self, program: Path) -> None:
        self.bytes = 0
        self._program = str(program.resolve())

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Samples the kernel's high-water mark of the processes that start inside the block.

        That takes a tenth of a core, so every run of a comparison must be watched.
        """
        older = set(os.listdir("/proc"))
        done = threading.Event()

        def watch() -> None:
            while not done.wait(INTERVAL_SECONDS):
                for process in set(os.listdir("/proc")) - older:
                    with suppress(OSError):  # It has ended meanwhile.
                        self._sample(process)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def judge(self, results: Section) -> None:
        if self.bytes:
            results.at_most("a launcher's own peak memory, in MB", self.bytes / 1e6, 50)

    def _sample(self, process: str) -> None:
        if os.readlink(f"/proc/{process}/exe") != self._program:
            return
        for line in Path(f"/proc/{process}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                self.bytes = max(self.bytes, int(line.split()[1]) * 1024)
