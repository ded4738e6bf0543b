"""Lets a test work the Python client: a command on each line, and a line of words in answer."""
import ctypes
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

offset_ms = 0
true_time_ns = time.time_ns
time.time_ns = lambda: true_time_ns() + offset_ms * 1_000_000

import idgen  # noqa: E402


def take(count):
    return [ids.next() for _ in range(count)]


def in_child(fork, count):
    """The child closes the generator, which must not touch the parent's."""
    reader, writer = os.pipe()
    ids.next()
    if fork() == 0:
        try:
            os.write(writer, " ".join(map(str, take(count))).encode())
            ids.close()
        finally:
            os._exit(0)
    os.close(writer)
    own = take(count)
    with open(reader) as pipe:
        own += pipe.read().split()
    os.wait()
    return own


def run(command, argument=""):
    global ids, offset_ms
    if command == "connect":
        ids = idgen.connect(argument)
    elif command == "next":
        return take(int(argument))
    elif command == "step":
        first = take(100)
        offset_ms += int(argument)
        return first + take(100)
    elif command == "clock":
        offset_ms = int(argument)
    elif command == "decode":
        fields = ids.decode(argument)
        return [round(fields[0].timestamp() * 1000), *(n for n in fields[1:] if n is not None)] \
            if fields else ["null"]
    elif command == "parallel":
        sys.setswitchinterval(1e-6)
        with ThreadPoolExecutor(4) as pool:
            return sum(pool.map(take, [int(argument)] * 4), [])
    elif command == "fork":
        return in_child(os.fork if argument == "python" else ctypes.PyDLL(None).fork, 1000)
    elif command == "close":
        ids.close()
    return ["ok"]


for line in iter(sys.stdin.readline, "quit\n"):
    if not line:
        break
    try:
        print(*run(*line.strip().split(" ", 1)), flush=True)
    except idgen.Error as error:
        print("error", error.sqlstate, "retry" if error.retryable else "stop", error, flush=True)
