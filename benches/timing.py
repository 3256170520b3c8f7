"""Clocks, and tables for the docs."""

import json
import subprocess
import sys
import time

import numpy as np


def times(call, least, budget=0):
    """Seconds for each of several calls, once other libraries' threads have gone to sleep."""
    time.sleep(0.3)
    call()
    taken = []
    while len(taken) < least or (sum(taken) < budget and len(taken) < 300):
        start = time.perf_counter()
        call()
        taken.append(time.perf_counter() - start)
    return np.array(taken)


def in_turns(calls, least=2, rounds=5):
    """The `times` of each call. They take turns, so that a machine whose speed drifts treats all alike."""
    turns = [[times(call, least, 0.15) for call in calls] for _ in range(rounds)]
    return [np.concatenate(parts) for parts in zip(*turns, strict=True)]


def seconds(*calls, **options):
    return [float(np.median(taken)) for taken in in_turns(calls, **options)]


def figure(value):
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def ms(value):
    return figure(1e3 * value)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def in_fresh_process(script, *arguments):
    """Runs `script`, which may set `result`. Gives that, and the process's peak memory in GB (Linux)."""
    report = (
        "print(json.dumps([result, int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) "
        "* 1024e-9]))"
    )
    program = f"import json, sys, time\nresult = None\n{script}\n{report}"
    return json.loads(
        subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)]).splitlines()[-1]
    )
