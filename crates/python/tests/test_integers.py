"""Huge integers, against Python's own."""

import math
import os
import random
import subprocess
import sys

import numpy as np

import residuum


def operands():
    rng = random.Random(1)
    for bits in [1, 63, 64, 65, 960, 5000, 60_000]:
        for a_sign, b_sign in [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
            yield a_sign * rng.getrandbits(2 * bits), b_sign * (rng.getrandbits(bits) | 1)


def test_every_length_crosses_the_boundary_unchanged():
    rng = random.Random(2)
    for bits in range(2000):
        for size in [1 << bits, (1 << bits) - 1, rng.getrandbits(bits)]:
            for value in [size, -size]:
                same = residuum.multiply(value, 1)
                assert (type(same), same, hash(same)) == (int, value, hash(value))


def test_so_it_does_on_an_unknown_interpreter():
    test = f"{__file__}::test_every_length_crosses_the_boundary_unchanged"
    environment = os.environ | {"RESIDUUM_PORTABLE_INTS": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    assert subprocess.run(command, env=environment).returncode == 0


def test_arithmetic_has_pythons_signs():
    for a, b in operands():
        assert residuum.multiply(a, b) == a * b
        assert residuum.square(a) == a * a
        assert residuum.div_rem(a, b) == divmod(a, b)
        assert residuum.div_rem(a * b, b) == (a, 0)
        assert residuum.gcd(6 * a, 6 * b) == 6 * math.gcd(a, b)
        root = math.isqrt(abs(a))
        assert residuum.sqrt_rem(abs(a)) == (root, abs(a) - root * root)
        for exponent in [0, 4, 5]:
            assert residuum.pow_mod(a, exponent, abs(b)) == pow(a, exponent, abs(b))


def test_jacobi_follows_eulers_criterion():
    prime = 2**521 - 1
    for a, _ in operands():
        assert residuum.jacobi(a, prime) % prime == pow(a, prime // 2, prime)


def test_text():
    assert residuum.to_text(-(10**50_000)) == "-1" + "0" * 50_000
    assert residuum.from_text("9" * 50_000) == 10**50_000 - 1
    assert residuum.from_text("-1,048,576") == -(2**20)
    assert residuum.from_text("0xFFFF_ffff") == 2**32 - 1
    assert residuum.pi(10) == "3.1415926535"


def test_anything_with_an_index_is_an_integer():
    class Liar(int):
        def bit_length(self):
            return 10**9

    assert residuum.multiply(np.int64(-3), True) == -3
    assert residuum.multiply(Liar(2**100), 2) == 2**101
