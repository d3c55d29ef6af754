"""Pieces of work that a worker process can import."""

import ctypes
import faulthandler
import os
import subprocess
import time

import threadpoolctl

from flowtell import InputError
from flowtell.base.threads import thread_count


def write_process(path, seconds=0.0):
    start = time.time()
    time.sleep(seconds)
    path.write_text(f"{os.getpid()} {start} {time.time()}")


def write_threads(path):
    path.write_text(str(max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())))


def write_share(path):
    path.write_text(str(thread_count()))


def crash():
    faulthandler.disable()
    ctypes.string_at(0)


def refuse():
    raise InputError("a.vtu: it is empty.")


def fill_disk():
    raise OSError(28, "No space left on device")


def counted(value, log):
    with log.open("a") as file:
        file.write(f"{value}\n")
    return {"value": value}


def run_program(path, preexec_fn=None):
    """Start a long program, such as a solver, say so, and wait for it."""
    program = subprocess.Popen(["sleep", "120"], preexec_fn=preexec_fn)
    path.touch()
    program.wait()
