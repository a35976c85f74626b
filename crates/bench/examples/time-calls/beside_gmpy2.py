"""Times integer calls beside gmpy2's on one thread, and prints our time over its time."""

import argparse
import random
import time
from collections import deque
from collections.abc import Callable
from itertools import starmap
from statistics import median
from typing import Any

import gmpy2

import residuum

Call = Callable[..., Any]
Operands = list[tuple[Any, ...]]

PEERS: dict[str, Call] = {
    "multiply": gmpy2.mul,
    "div_rem": gmpy2.f_divmod,
    "sqrt_rem": gmpy2.isqrt_rem,
    "pow_mod": gmpy2.powmod,
    "inverse_mod": gmpy2.invert,
    "gcd": gmpy2.gcd,
    "extended_gcd": gmpy2.gcdext,
    "jacobi": gmpy2.jacobi,
}
SIZES = [64, 128, 256, 512, 1024, 2048, 4096, 8192, 16_384, 65_536, 2**20]
# With few sets of operands, the processor would learn their branches.
MOST_SETS, BITS_OF_SETS = 512, 2**18
MOST_EXPONENT_BITS = 256
LEAST_SECONDS = 0.001


def operands(name: str, bits: int, source: random.Random) -> tuple[int, ...]:
    def odd(bits: int) -> int:
        return source.getrandbits(bits) | 1 << bits - 1 | 1

    match name:
        case "div_rem":
            return odd(2 * bits), odd(bits)
        case "sqrt_rem":
            return (odd(2 * bits),)
        case "pow_mod":
            return odd(bits), odd(min(bits, MOST_EXPONENT_BITS)), odd(bits)
        case _:
            pair = odd(bits), odd(bits)
            return pair if gmpy2.gcd(*pair) == 1 else operands(name, bits, source)


def seconds(call: Call, sets: Operands) -> float:
    began = time.thread_time()
    deque(starmap(call, sets), maxlen=0)
    return time.thread_time() - began


def ratio(ours: Call, theirs: Call, sets: Operands, rounds: int) -> float:
    if list(starmap(ours, sets)) != list(starmap(theirs, sets)):
        raise SystemExit(f"the results of {ours.__name__} differ")
    while (once := seconds(theirs, sets)) < LEAST_SECONDS:
        sets = 2 * sets
    rounds = min(rounds, 1 + int(1 / once))
    return median(seconds(ours, sets) / seconds(theirs, sets) for _ in range(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="*", help=f"of {', '.join(PEERS)}")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="in bits")
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()

    session, sizes = residuum.Session("cpu", threads=1), arguments.sizes
    print("| Bits |", " | ".join(map(str, sizes)), "|\n" + "|---" * (1 + len(sizes)) + "|")
    for name in arguments.calls or PEERS:
        cells = []
        for bits in sizes:
            source, count = random.Random(bits), min(MOST_SETS, 1 + BITS_OF_SETS // bits)
            ints = [operands(name, bits, source) for _ in range(count)]
            both = [tuple(map(gmpy2.mpz, each)) for each in ints], ints
            ratios = (
                ratio(getattr(session, name), PEERS[name], it, arguments.rounds) for it in both
            )
            cells.append("{:.2f} ({:.2f})".format(*ratios))
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
