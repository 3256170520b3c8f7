"""A command with --watch in a process of its own, for the tests and the benchmark."""

import json
import subprocess
import sys
import threading
import time

_LONGEST_WAIT = 300


def wait_until(condition):
    deadline = time.monotonic() + _LONGEST_WAIT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Watch:
    """`lines` has what all its runs printed, each with the time at which it was "heard"."""

    def __init__(self, *arguments):
        self._command = [sys.executable, "-m", "rakelight", *map(str, arguments), "--watch"]
        self.lines = []

    def start(self):
        """Returns when it is watching."""
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()
        said = self.process.stderr.readline()
        assert said.startswith(b"watching"), said

    def _listen(self):
        for line in self.process.stdout:
            self.lines.append(json.loads(line) | {"heard": time.monotonic()})

    def wait_for(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.process.stderr.read().decode()

    def stop(self, signal):
        """Its exit code."""
        self.process.send_signal(signal)
        self._listener.join()
        with self.process:
            return self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._listener.join()
        self.process.__exit__(None, None, None)
