"""Under a limit on the address space, a call gives its answer or raises MemoryError."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource
import residuum

session = residuum.Session("cpu", threads=2)
x = (1 << 2**{log_bits}) - 1
text = "7" * (2**{log_bits} // 4)
with open("/proc/self/statm") as statm:
    mapped = int(statm.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (48 << 20), resource.RLIM_INFINITY))
for call in [{calls}]:
    try:
        eval(call)
    except MemoryError as error:
        print(error)
assert session.square(3**1000) == 9**1000
"""

CALLS = [
    "session.multiply(x, x)",
    "session.gcd(x, x)",
    "session.sqrt_rem(x)",
    "session.to_text(x)",
    "session.from_text(text)",
    "session.pi(10**8)",
    "session.ring(136279841)",
]


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
@pytest.mark.parametrize("log_bits", [25, 28])
def test_a_call_past_the_limit_is_refused_with_its_size(log_bits):
    calls = ", ".join(map(repr, CALLS))
    script = SCRIPT.format(log_bits=log_bits, calls=calls)
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    refusals = ended.stdout.splitlines()
    assert len(refusals) == len(CALLS)
    assert all("MiB of memory" in refusal for refusal in refusals)
