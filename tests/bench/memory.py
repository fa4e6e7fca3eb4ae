"""Peak resident memory of a process and its descendants, from /proc."""

import contextlib
import time
from pathlib import Path

SAMPLE_SECONDS = 0.01


def read_processes() -> dict[int, tuple[int, int]]:
    """Each process's parent, and the most bytes that it has had resident."""
    processes = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, KeyError):  # it has exited, or is a kernel thread
            lines = (folder / "status").read_text(errors="replace").splitlines()
            fields = {name: value for name, _, value in (line.partition(":") for line in lines)}
            processes[int(folder.name)] = (int(fields["PPid"]), 1024 * int(fields["VmHWM"].split()[0]))
    return processes


class PeakMemory:
    """Adds up the own peaks of the processes that are alive together. Shared pages count once in each."""

    def __init__(self) -> None:
        self.bytes = 0

    def sample(self, root: int) -> None:
        processes = read_processes()

        def total(pid: int) -> int:
            return processes[pid][1] + sum(
                total(child) for child, (parent, _) in processes.items() if parent == pid
            )

        if root in processes:
            self.bytes = max(self.bytes, total(root))
        time.sleep(SAMPLE_SECONDS)
