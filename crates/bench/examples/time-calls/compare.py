"""Times each feature from Rust, C and Python in turn, on one thread, and prints a table."""

import argparse
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

import residuum

GOLDILOCKS = 2**64 - 2**32 + 1
# A small size and a large one.
SIZES = {
    "multiply": (128, 2**24),
    "div_rem": (128, 2**22),
    "sqrt_rem": (128, 2**23),
    "pow_mod": (128, 2**20),
    "gcd": (128, 2**19),
    "jacobi": (128, 2**19),
    "to_text": (128, 2**22),
    "from_text": (128, 2**22),
    "pi": (30, 300_000),
    "ring": (521, 10_000_019),
    "ll": (127, 21_701),
    "prp": (127, 21_701),
    "factor": (30, 43),
    "count_primes": (1000, 10**13),
    "count_between": (1000, 3 * 10**8),
    "nth_prime": (100, 10**11),
    "primes": (16, 2**21),
    "ntt": (16, 2**20),
    "ntt_primes": (1, 1000),
    "words": (16, 2**16),
}
LEAST_SECONDS = 0.002

# Makes so many calls, and gives their seconds and the low word of the last result.
Timer = Callable[[int], tuple[float, int]]


def words(count: int, seed: int) -> NDArray[np.uint64]:
    x = np.arange(count, dtype=np.uint64) + np.uint64(seed << 32)
    for _ in range(2):
        x = (x ^ x >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
    return x >> np.uint64(1) | np.uint64(1)


def integer(bits: int, seed: int) -> int:
    return int.from_bytes(words(bits // 64, seed).tobytes(), "little")


def prepare(feature: str, size: int) -> tuple[Callable[[], Any], Callable[[Any], int]]:
    """The call to time, and what takes a word from its result."""
    it = residuum.Session("cpu", threads=1)
    a, b = partial(integer, size, 1), partial(integer, size, 2)
    match feature:
        case "multiply" | "gcd":
            return partial(getattr(it, feature), a(), b()), int
        case "div_rem":
            return partial(it.div_rem, integer(2 * size, 3), b()), lambda pair: pair[1]
        case "sqrt_rem":
            return partial(it.sqrt_rem, a()), lambda pair: pair[0]
        case "pow_mod":
            return partial(it.pow_mod, a(), 65_537, b()), int
        case "jacobi":
            return partial(it.jacobi, a(), b()), lambda symbol: symbol + 1
        case "to_text":
            return partial(it.to_text, a()), lambda text: ord(text[-1])
        case "from_text":
            return partial(it.from_text, it.to_text(a())), int
        case "pi":
            return partial(it.pi, size), lambda text: ord(text[-1])
        case "ring":
            ring = it.ring(size)
            ring[0] = a()
            return partial(ring.square, 0), lambda _: 0
        case "ll" | "prp":
            return partial(getattr(it, feature), size), bool
        case "factor":
            return partial(it.factor, 1_000_003, bits=(1, size)), len
        case "count_between":
            return partial(it.count_between, 0, size), int
        case "primes":
            return lambda: residuum.Primes().take(size), lambda primes: int(primes[-1])
        case "ntt":
            values, ntt = words(size, 1), it.ntt(GOLDILOCKS, size)
            return lambda: ntt.forward(values, out=values), lambda values: int(values[0])
        case "ntt_primes":
            return partial(it.ntt_primes, 60, 2**20, limit=size), lambda primes: primes[-1].q
        case "words":
            x, y = words(size, 1), words(size, 2)
            return lambda: it.words_pow_mod(x, y, GOLDILOCKS, out=x), lambda x: int(x[0])
        case _:
            return partial(getattr(it, feature), size), int


def in_python(call: Callable[[], Any], word: Callable[[Any], int]) -> Timer:
    def timer(calls: int) -> tuple[float, int]:
        began = time.perf_counter()
        for _ in range(calls):
            result = call()
        return time.perf_counter() - began, word(result) & (2**64 - 1)

    return timer


@contextmanager
def in_program(path: str, feature: str, size: int) -> Iterator[Timer]:
    pipe = subprocess.PIPE
    with subprocess.Popen([path, feature, str(size)], stdin=pipe, stdout=pipe, text=True) as child:

        def timer(calls: int) -> tuple[float, int]:
            assert child.stdin
            assert child.stdout
            print(calls, file=child.stdin, flush=True)
            seconds, word = child.stdout.readline().split()
            return float(seconds), int(word)

        yield timer


def race(timers: list[Timer], rounds: int) -> list[float]:
    """The seconds of a call: the first timer's best, times each one's median ratio to it.

    A ratio within one round is little moved by whatever else the machine does. Results must agree.
    """
    table: list[list[float]] = []
    calls = 1
    while len(table) < rounds:
        seconds, results = zip(*(timer(calls) for timer in timers), strict=True)
        if len(set(results)) > 1:
            raise SystemExit(f"the results differ: {results}")
        if min(seconds) < LEAST_SECONDS:
            calls *= 2
        else:
            table.append([total / calls for total in seconds])
    best = min(row[0] for row in table)
    return [best * median(row[at] / row[0] for row in table) for at in range(len(timers))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rust", help="the program built from main.rs")
    parser.add_argument("c", help="the program built from calls.c")
    parser.add_argument("features", nargs="*", help=f"of {', '.join(SIZES)} and gmpy2")
    parser.add_argument("--rounds", type=int, default=31)
    arguments = parser.parse_intermixed_args()

    def compare(feature: str, size: int) -> list[float]:
        with ExitStack() as stack:
            paths = [arguments.rust, arguments.c]
            timers = [stack.enter_context(in_program(path, feature, size)) for path in paths]
            return race([*timers, in_python(*prepare(feature, size))], arguments.rounds)

    print("| Feature | Small | Rust, µs | C, µs more | Python, µs more ", end="")
    print("| Large | Rust, ms | C | Python |\n" + "|---" * 9 + "|")
    for feature in arguments.features or SIZES:
        if feature == "gmpy2":
            beside_gmpy2(arguments.rounds)
            continue
        small, large = SIZES[feature]
        rust, *others = compare(feature, small)
        cells = [f"`{feature}`", str(small), f"{1e6 * rust:.2f}"]
        cells += [f"{1e6 * (other - rust):.2f}" for other in others]
        rust, *others = compare(feature, large)
        cells += [str(large), f"{1e3 * rust:.1f}"]
        cells += [f"{other / rust - 1:+.0%}" for other in others]
        print("|", " | ".join(cells), "|", flush=True)


def beside_gmpy2(rounds: int) -> None:
    import gmpy2

    a, b = integer(2**24, 1), integer(2**24, 2)
    peer = in_python(lambda: int(gmpy2.mpz(a) * gmpy2.mpz(b)), int)
    ours, theirs = race([in_python(*prepare("multiply", 2**24)), peer], rounds)
    print(f"\n2^24 bits by 2^24: {1e3 * ours:.1f} ms, and {1e3 * theirs:.1f} ms through gmpy2")


if __name__ == "__main__":
    main()
