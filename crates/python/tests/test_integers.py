"""Huge integers, against Python's own."""

import math
import os
import random
import subprocess
import sys

import numpy as np
import pytest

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
            assert residuum.pow_mod(a, exponent, b) == pow(a, exponent, b)


def test_jacobi_follows_eulers_criterion():
    prime = 2**521 - 1
    for a, _ in operands():
        assert residuum.jacobi(a, prime) % prime == pow(a, prime // 2, prime)


def test_inverses_and_cofactors():
    for a, b in operands():
        g, s, t = residuum.extended_gcd(a, b)
        assert g == math.gcd(a, b) == s * a + t * b
        if g == 1:
            inverse = residuum.inverse_mod(a, abs(b))
            assert (inverse * a - 1) % b == 0 <= inverse < abs(b)
            assert residuum.pow_mod(a, -3, abs(b)) == pow(inverse, 3, abs(b))


def test_primes_factorials_and_trees():
    assert [n for n in range(-9, 12) if residuum.is_probable_prime(n)] == [2, 3, 5, 7, 11]
    assert [residuum.next_prime(n) for n in [-5, 2, 10**100]] == [2, 3, 10**100 + 267]
    assert [residuum.factorize(n) for n in [1, 91, 72]] == [[], [7, 13], [2, 2, 2, 3, 3]]
    assert residuum.factorize(2**64 - 1) == [3, 5, 17, 257, 641, 65537, 6700417]
    assert residuum.factorial(3000) == math.factorial(3000) == residuum.product(range(1, 3001))
    assert [residuum.product(it) for it in [[], [-2, 3], iter([-2, -3])]] == [1, -6, 6]
    assert residuum.product_tree([2, 3, 5]) == [[2, 3, 5], [6, 5], [30]]
    moduli = np.arange(1, 300)
    assert residuum.remainders(-(3**999), moduli) == [-(3**999) % int(n) for n in moduli]


@pytest.mark.parametrize("modulus", [None, 1, 10**9 + 7, 2**63, 2**64 - 1, 10**30])
@pytest.mark.parametrize("bits", [1, 20, 63, 64, 300])
def test_polynomials(bits, modulus):
    rng = random.Random(bits)
    a, b = (
        [rng.getrandbits(bits) - (bits != 64) * 2 ** (bits - 1) for _ in range(n)] for n in (9, 40)
    )
    exact = np.convolve(np.array(a, object), np.array(b, object))
    expected = (exact % modulus if modulus else exact).tolist()
    assert residuum.poly_multiply(a, tuple(b), modulus) == expected
    x, y = (
        np.array(it, object if bits > 64 else np.uint64 if bits == 64 else int) for it in (a, b)
    )
    for first, second in [(x, y), (x[::-1].copy()[::-1], b)]:
        assert residuum.poly_multiply(first, second, modulus).tolist() == expected
    assert residuum.poly_multiply(x, x, modulus).tolist() == residuum.poly_multiply(a, a, modulus)
    assert (
        residuum.poly_multiply(a, [], modulus)
        == residuum.poly_multiply(x[:0], y, modulus).tolist()
        == []
    )


@pytest.mark.parametrize(
    ("first", "modulus", "result"),
    [
        ("i8", 10**9 + 7, "i8"),
        ("i8", 2**63, "i8"),
        ("i8", 2**63 + 1, "u8"),
        ("u8", 10**9 + 7, "u8"),
        ("i4", 10**9 + 7, "i4"),
        ("i8", None, "i8"),
    ],
)
@pytest.mark.parametrize("last", [5, -5])
def test_a_polynomial_keeps_a_type_that_holds_it(first, modulus, result, last):
    a, b = [2**28, 3, 2**28 - 1], [2**31, 0, last]
    exact = np.convolve(np.array(a, object), np.array(b, object))
    found = residuum.poly_multiply(np.array(a, first), np.array(b), modulus)
    assert found.dtype == result
    assert found.tolist() == (exact % modulus if modulus else exact).tolist()


def test_an_mpz_gives_an_mpz():
    mpz = pytest.importorskip("gmpy2").mpz
    for a, b in [(0, 5), (1, -1), *operands()]:
        found = [
            residuum.multiply(mpz(a), b),
            residuum.square(mpz(a)),
            residuum.gcd(a, mpz(b)),
            *residuum.div_rem(mpz(a), mpz(b)),
            *residuum.poly_multiply([mpz(a)], [b]),
        ]
        expected = [a * b, a * a, math.gcd(a, b), *divmod(a, b), a * b]
        assert [(type(it), it, hash(it)) for it in found] == [
            (mpz, it, hash(it)) for it in expected
        ]


@pytest.mark.parametrize("kind", ["int", "mpz"])
def test_short_numbers_of_every_length(kind):
    make = pytest.importorskip("gmpy2").mpz if kind == "mpz" else int
    rng = random.Random(3)
    for bits in range(0, 2800, 7):
        a, b = rng.getrandbits(bits), rng.getrandbits(rng.randrange(bits + 70)) + 1
        x, y, root = make(a), make(b), math.isqrt(a)
        found = [residuum.multiply(x, -y), *residuum.div_rem(x, y), *residuum.sqrt_rem(x)]
        expected = [-a * b, *divmod(a, b), root, a - root * root]
        assert [(type(it), it) for it in found] == [(make, it) for it in expected]


def test_a_long_mpz_is_one_that_gmp_can_use():
    gmpy2 = pytest.importorskip("gmpy2")
    a = gmpy2.mpz_urandomb(gmpy2.random_state(4), 2**25)
    product = residuum.multiply(a, -3)
    assert (type(product), hash(product)) == (gmpy2.mpz, hash(-3 * a))
    assert product + 3 * a == 0


def test_text():
    assert residuum.to_text(-(10**50_000)) == "-1" + "0" * 50_000
    assert residuum.from_text("9" * 50_000) == 10**50_000 - 1
    assert residuum.from_text("-1,048,576") == -(2**20)
    assert residuum.from_text("0xFFFF_ffff") == 2**32 - 1
    assert residuum.pi(10) == "3.1415926535"
    assert residuum.pi_hex(8) == "3.243f6a88"


def test_anything_with_an_index_is_an_integer():
    class Liar(int):
        def bit_length(self):
            return 10**9

    assert residuum.multiply(np.int64(-3), True) == -3
    assert residuum.multiply(Liar(2**100), 2) == 2**101
