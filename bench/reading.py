"""How fast metrics are read from logs of many kinds, and in how much memory."""

import argparse
import base64
import random
import resource
import string
import struct
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from _shared import BINARY, print_table

RANDOM = random.Random(1)
NAMES = ["loss", "val_acc"]


def number() -> str:
    return f"{RANDOM.random():.4f}"


def word() -> str:
    return "".join(RANDOM.choices(string.ascii_lowercase, k=RANDOM.randint(2, 9)))


def bar(step: int) -> str:
    done = step % 100
    return (
        f"\rEpoch {step // 100}: {done:3}%|{'█' * (done // 10):10}| {done}/100 "
        f"[00:{done // 2:02}<00:07, 41.20it/s, loss={number()}, val_acc={number()}]"
    )


def row(step: int) -> str:
    header = "" if step else "epoch     loss      val_loss  val_acc\n"
    return f"{header}{step:<10}{number():10}{number():10}{number()}\n"


# Each gives the text of one step.
LOGS: dict[str, Callable[[int], str]] = {
    "other output": lambda step: f"12:00:01 INFO read shard {step} of /data/{word()}.tar\n",
    "three values and a step": lambda step: (
        f"step {step} | loss {number()} | val_acc {number()} | lr {number()}\n"
    ),
    "Hugging Face's dicts": lambda step: (
        f"{{'loss': {number()}, 'grad_norm': {RANDOM.random()}, "
        f"'learning_rate': {RANDOM.random() / 1e4}, 'epoch': {step / 100}}}\n"
    ),
    "with the time before them": lambda step: (
        f"2027-01-02 12:00:{step % 60:02},{step % 1000:03} - INFO - Epoch [1/9], "
        f"Step [{step}/99999], Loss: {number()}, Val Acc: {number()}\n"
    ),
    "redraws of a bar": bar,
    "rows of a table": row,
    "only `loss=0.1234`": lambda _: f"loss={number()}\n",
    "one endless line of those": lambda _: f"loss={number()} ",
    "a new word on every line": lambda step: f"step={step} file={word()}.png loss={number()}\n",
    "base64": lambda _: base64.b64encode(RANDOM.randbytes(57)).decode() + "\n",
    "the name, endlessly": lambda _: "loss",
    "open brackets": lambda _: "loss=([{",
    "a new name on every line": lambda _: f"{word()} {word()} loss: {number()}\n",
}


def logged_line(step: int) -> bytes:
    values = f'"loss":{RANDOM.random():.8f},"val_acc":{RANDOM.random():.8f}'
    return f'{{"source":"tensorboard","step":{step},"values":{{{values}}}}}\n'.encode()


def with_checksum(data: bytes) -> bytes:
    """TensorBoard's masked CRC-32C."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def scalar_event(number: int) -> bytes:
    def field(key: bytes, content: bytes) -> bytes:
        return key + bytes([len(content)]) + content

    step, tag = number // 2, NAMES[number % 2]
    value = field(b"\x0a", tag.encode()) + struct.pack("<cf", b"\x15", RANDOM.random())
    event = struct.pack("<cdcBB", b"\x09", 2e9, b"\x10", step % 128 + 128, step // 128)
    event += field(b"\x2a", field(b"\x0a", value))
    return with_checksum(struct.pack("<Q", len(event))) + with_checksum(event)


LOGGERS_FILES: dict[str, Callable[[int], bytes]] = {
    "events.out.tfevents.0.host": scalar_event,
    "logged.jsonl": logged_line,
}


def write_log(path: Path, text_of: Callable[[int], str | bytes], megabytes: int) -> None:
    """A megabyte, again and again."""
    piece = bytearray()
    for step in range(1_000_000):
        text = text_of(step)
        piece += text.encode() if isinstance(text, str) else text
        if len(piece) >= 1e6:
            break
    with path.open("wb") as log:
        for _ in range(megabytes):
            log.write(piece)


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(driver: Path, log: Path, names: list[str]) -> tuple[float, float]:
    """Megabytes for a second of CPU time, and the peak memory in MiB."""
    before = cpu_seconds_of_children()
    status = subprocess.check_output([driver, log.parent, *names], text=True)
    peak_kib = status.partition("VmHWM:")[2].split()[0]
    return log.stat().st_size / 1e6 / (cpu_seconds_of_children() - before), int(peak_kib) / 1024


def measure_loggers(driver: Path, megabytes: int) -> None:
    rows = []
    for name, bytes_of in LOGGERS_FILES.items():
        for size in (max(megabytes // 10, 1), megabytes):
            with tempfile.TemporaryDirectory(prefix="sweepq-bench-") as folder:
                write_log(Path(folder, name), bytes_of, size)
                speed, peak = measure(driver, Path(folder, name), NAMES)
            rows.append([name, str(size), f"{speed:,.0f}", f"{peak:.0f}"])
    print_table(["file", "MB", "MB/s", "peak memory, MiB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--driver", type=Path, help="one that is already built")
    options = parser.parse_args()
    if not options.driver:
        build = ["cmake", "--build", str(BINARY.parent), "--target", "scan_driver"]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    driver = options.driver or BINARY.parent / "scan_driver"

    rows = []
    with tempfile.TemporaryDirectory(prefix="sweepq-bench-") as folder:
        log = Path(folder) / "log"
        for kind, text_of in LOGS.items():
            write_log(log, text_of, options.megabytes)
            speeds, peaks = zip(measure(driver, log, NAMES), measure(driver, log, []), strict=True)
            rows.append([kind, *(f"{speed:,.0f}" for speed in speeds), f"{max(peaks):.0f}"])
    print_table(["log", "two names, MB/s", "every series, MB/s", "peak memory, MiB"], rows)
    print()
    measure_loggers(driver, options.megabytes)


if __name__ == "__main__":
    main()
