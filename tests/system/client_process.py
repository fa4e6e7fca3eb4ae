"""fastrl-client as a user runs it, in a folder and an environment of its own."""

import contextlib
import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
from pathlib import Path

from daemon_process import DEADLINE_SECONDS


def job_flags(job):
    return [word for key, value in job.items() for word in ("--set", f"{key}={json.dumps(value)}")]


class Client:
    def __init__(self, program, folder):
        self.program = program
        self.cwd = folder / "work"
        self.temporary = folder / "tmp"
        self.cwd.mkdir()
        self.temporary.mkdir()
        inherited = {"FASTRL_ADDRESS", "FASTRL_TOKEN", "FASTRL_TLS_CA", "FASTRL_ACTOR", "COLUMNS", "NO_COLOR"}
        self.env = {name: value for name, value in os.environ.items() if name not in inherited} | {
            "TMPDIR": str(self.temporary),
            "XDG_RUNTIME_DIR": str(folder / "runtime"),
            "XDG_DATA_HOME": str(folder / "data"),
            "LC_ALL": "C.UTF-8",
            "TERM": "xterm",
        }
        self.started = []

    def start(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        self.started.append(
            subprocess.Popen([self.program, *words], cwd=self.cwd, env=self.env, encoding="utf-8", **options)
        )
        return self.started[-1]

    def run(self, *words, status=0):
        """Standard output and standard error of a command that must end with this status."""
        process = self.start(*words)
        out, err = process.communicate(timeout=DEADLINE_SECONDS)
        assert process.returncode == status, err
        return out, err

    def text(self, *words, status=0):
        return self.run(*words, status=status)[0]

    def json(self, *words, status=0):
        return json.loads(self.text(*words, "--json", status=status))

    def refusal(self, *words, status=2):
        """The message of a command that must fail, which is the same in its JSON and on standard error."""
        out, err = self.run("--json", *words, status=status)
        message = json.loads(out)["error"]["message"]
        assert err == f"fastrl-client: {message}\n"
        return message

    def on_terminal(self, *words, columns, rows):
        """All that a command which must succeed writes to a terminal of this size."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        process = self.start(*words, stdout=theirs, stderr=theirs)
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal reports that its last writer has gone
            while piece := os.read(ours, 65536):
                shown += piece
        os.close(ours)
        assert process.wait(DEADLINE_SECONDS) == 0, shown
        return shown.decode()

    def processes(self):
        """The command lines of this client's living processes and their descendants, by process id."""
        found = {}
        for entry in Path("/proc").iterdir():
            with contextlib.suppress(OSError):
                if f"TMPDIR={self.temporary}".encode() in (entry / "environ").read_bytes().split(b"\0"):
                    found[int(entry.name)] = (entry / "cmdline").read_text()
        return found

    def leftovers(self):
        return [*self.processes().values(), *self.temporary.iterdir()]

    def close(self):
        for process in self.started:
            with process:
                process.kill()
