"""Nothing that one execution did is visible to the next on the same worker."""

import re
import secrets
from pathlib import Path

import pytest
from harness import SLOWDOWN, wait_until
from harness.guest import PRELUDE

LIMITS = {"cpu_ms": 10000 * SLOWDOWN}

# The two halves never stand together in the searching run, unless an earlier run left them so.
SEARCH = """
import re
heap = libc.sbrk(48 << 20)
fresh = mmap.mmap(-1, 48 << 20)
pattern = re.compile(HEAD.encode() + b"(?=" + TAIL.encode() + b")")
ranges = [(PROGRAM_BASE, mailbox.granted_end[0]), (KERNEL_BASE, mailbox.granted_end[1]),
          (STACKS_BASE + STACK_GUARD, STACKS_BASE + STACK_GUARD + STACK_SIZE)]
print(sum(len(pattern.findall((ctypes.c_char * (end - start)).from_address(start))) for start, end in ranges))
"""

PLANTS = {
    "small objects": "kept = [(marker + str(n)).encode() for n in range(20000)]",
    "large buffers": "kept = marker.encode() * 1_000_000",
    "the brk heap": "kept = [marker.encode() * 1000 for _ in range(1000)]",
    "files": "open('/tmp/a', 'w').write(marker * 9000); open('/output/b', 'w').write(marker)",
    "output": "sys.stderr.write(marker * 30000)",
    "the stack": "ctypes.memmove(STACKS_BASE + STACK_GUARD + 4096, marker.encode(), 32)",
    "the mailbox": "ctypes.memmove(OUTBOX + 2 * BOX_SIZE - 64, marker.encode(), 32)",
    "the kernel": "ctypes.memmove(MAILBOX - 64, marker.encode(), 32)",
}


@pytest.fixture(scope="module")
def single(start_module_mayfly):
    return start_module_mayfly("--max-vms", 1)


def halves():
    return secrets.token_hex(8), secrets.token_hex(8)


def search(service, head, tail, before=""):
    code = f"{PRELUDE}\nHEAD, TAIL = {head!r}, {tail!r}\n{before}\n{SEARCH}"
    return int(service.output(code, limits=LIMITS))


def only_worker(service):
    service.output("pass")
    wait_until(lambda: len(serving_workers(service)) == 1, 60)
    return serving_workers(service)[0]


def serving_workers(service):
    def serves(pid):
        try:
            return b"serve" in Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return False

    return [pid for pid in service.worker_pids() if serves(pid)]


@pytest.mark.parametrize("place", PLANTS)
def test_a_marker_is_gone_in_the_next_run(single, place):
    head, tail = halves()
    worker = only_worker(single)
    assert search(single, head, tail, f"marker = HEAD + TAIL\n{PLANTS[place]}") > 0
    assert search(single, head, tail) == 0
    assert only_worker(single) == worker


def test_what_the_host_wrote_is_gone_in_the_next_run(single):
    head, tail = halves()
    single.output(f"#{(head + tail) * 20000}", files=[{"path": "a", "text": (head + tail) * 20000}])
    assert search(single, head, tail) == 0


def test_a_page_that_stays_hot_is_still_restored(single):
    code = f"{PRELUDE}\nword = U64.from_address(MAILBOX - 8)\nprint(word.value)\n"
    for turn in range(20 if SLOWDOWN > 1 else 300):
        assert single.output(code + ("word.value = 7" if turn % 70 < 3 else "")) == "0\n"


def test_the_stack_of_a_thread_is_clean(single):
    code = f"""{PRELUDE}
import threading
word = U64.from_address(STACKS_BASE + 2 * STACK_GUARD + STACK_SIZE + 4096)
def look():
    print(word.value)
    word.value = 7
thread = threading.Thread(target=look)
thread.start()
thread.join()
"""
    assert [single.output(code) for _ in range(3)] == ["0\n"] * 3


def assert_worker_lacks(worker, marker):
    with open(f"/proc/{worker}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{worker}/maps").read_text().splitlines():
            found = re.match(r"(\w+)-(\w+) rw.p ", line)
            if found and int(found[2], 16) - int(found[1], 16) < 16 << 20:
                memory.seek(int(found[1], 16))
                assert marker.encode() not in memory.read(int(found[2], 16) - int(found[1], 16)), line


def test_the_workers_own_memory_holds_no_marker(single):
    marker = "".join(halves())
    worker = only_worker(single)
    single.output(f"print({marker!r} * 20000) #{marker * 20000}")
    single.output("pass")
    assert_worker_lacks(worker, marker)


# Each has the CPU feature that it needs, code that sets it from RDI, code that reads it, and a value.
REGISTERS = {
    "ymm15": ("avx", "c461f96eff c4430518ff01", "c4637d19f801 c4e1f97ec0", 0x1122334455667788),
    "zmm15": ("avx512f", "6272fd487cff", "62737d4839f803 c4e1f97ec0", 0x1122334455667788),
    "k7": ("avx512f", "c5f892ff", "c5f893c7", 0x5A5A),
    "mm0": ("mmx", "480f6ec7 0f77", "480f7ec0 0f77", 0x1122334455667788),
    "MXCSR": ("sse", "57 0fae1424 58", "6a00 0fae1c24 58 83e0c0 25ffff0000", 0x3F80),
    "GS base": ("fsgsbase", "f3480faedf", "f3480faec8", 0x12345678),
    "ES": ("sse", "8ec7", "31c0 8cc0", 3),
    "PKRU": ("ospke", "89f8 31c9 31d2 0f01ef", "31c9 0f01ee", 0x12345670),
}


@pytest.mark.parametrize("name", REGISTERS)
def test_a_register_is_reset(single, name):
    feature, write, read, value = REGISTERS[name]
    if feature not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU lacks {feature}")
    look = f"{PRELUDE}\nread = machine_code('{read} c3')\n"
    both = f"print(machine_code('{write} {read} c3')({value}))"
    planted = single.run(look + both)
    if name == "PKRU" and "SIGILL" in planted["model_text"]:
        pytest.skip("the guest cannot use protection keys on this KVM")
    assert planted["stdout"] == f"{value}\n", planted["model_text"]
    assert single.output(look + "print(read())") != f"{value}\n"


@pytest.mark.kvm
def test_pages_that_earlier_runs_left_warm_are_not_charged(start_mayfly):
    service = start_mayfly("--max-vms", 1)
    touch_all = "import gc; gc.unfreeze(); gc.collect()"
    assert service.run(touch_all)["usage"]["memory_mb"] > 4
    assert 0 < service.run("pass")["usage"]["memory_mb"] < 1.5
