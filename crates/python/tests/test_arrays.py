"""Transforms and words, against their definitions."""

import math
import random
import types

import numpy as np
import pytest

import residuum


def array(values, bits):
    if bits == 128:
        return np.array([divmod(value, 2**64)[::-1] for value in values], np.uint64)
    return np.array(values, f"uint{bits}")


def numbers(values):
    return (
        [low + (high << 64) for low, high in values.tolist()]
        if values.ndim > 1
        else values.tolist()
    )


@pytest.mark.parametrize("negacyclic", [False, True])
@pytest.mark.parametrize(("prime_bits", "bits"), [(30, 32), (64, 64), (90, 128)])
def test_transforms(prime_bits, bits, negacyclic):
    n, rng = 24, random.Random(bits)
    q = residuum.ntt_primes(prime_bits, 2 * n, limit=1)[0].q
    ntt = residuum.ntt(q, n, negacyclic=negacyclic)
    a, b = ([rng.randrange(q) for _ in range(n)] for _ in range(2))
    points = [pow(ntt.root, 2 * f + 1 if negacyclic else f, q) for f in range(n)]
    spectrum = [sum(c * point**i for i, c in enumerate(a)) % q for point in points]
    product = [
        sum(a[i] * b[k - i] * (-1 if negacyclic and i > k else 1) for i in range(n)) % q
        for k in range(n)
    ]

    x, y = array(a, bits), array(b, bits)
    assert numbers(ntt.forward(x)) == spectrum
    assert numbers(ntt.convolve(x, y)) == product
    assert numbers(ntt.inverse(ntt.multiply(ntt.forward(x), ntt.forward(y)))) == product
    assert numbers(ntt.convolve(ntt.upload(x), ntt.upload(y)).download()) == product
    assert numbers(x) == a
    assert ntt.convolve(x, y, out=y) is y
    assert numbers(y) == product


def test_batches_views_and_overlaps():
    ntt = residuum.ntt(17, 4, root=4, bits=64)
    batch = np.arange(16, dtype=np.uint64).reshape(4, 4)
    matrix = np.array([[4 ** (i * f) % 17 for f in range(4)] for i in range(4)], np.uint64)
    for view in [batch, batch.T, batch[::2], batch[:0]]:
        assert np.array_equal(ntt.forward(view), view @ matrix % 17)
    reversed_order = residuum.ntt(17, 4, root=4, bits=64, bit_reversed=True)
    assert np.array_equal(reversed_order.forward(batch), ntt.forward(batch)[:, [0, 2, 1, 3]])
    expected = batch[:3] ** 2 % 17
    assert np.array_equal(ntt.multiply(batch[:3], batch[:3], out=batch[1:]), expected)


def test_residents_join_by_the_chinese_remainder_theorem():
    values = np.array([0, 100, 333, 492], np.uint32)
    small, large = residuum.ntt(17, 4), residuum.ntt(29, 4)
    low, high = small.upload(values % 17), large.upload(values % 29)
    large.lift(high, low)
    assert np.array_equal(low.download() + 17 * high.download(), values)


@pytest.mark.parametrize("bits", [32, 64, 128])
def test_words(bits):
    rng, most = random.Random(bits), 2**bits - 1
    n = rng.getrandbits(bits - 1) | 1 << (bits - 2)
    a, b = ([0, most, *(rng.getrandbits(bits) for _ in range(200))] for _ in range(2))
    x, y, pairs = array(a, bits), array(b, bits), list(zip(a, b, strict=True))
    assert numbers(residuum.words_mul_mod(x, y, n)) == [u * v % n for u, v in pairs]
    assert numbers(residuum.words_pow_mod(x, y, n)) == [pow(u, v, n) for u, v in pairs]
    inverses = [pow(u, -1, n) if math.gcd(u, n) == 1 else 0 for u in a]
    assert numbers(residuum.words_inverse_mod(x, n)) == inverses
    divisions = [divmod(u + (v << bits), n) if v < n else (most, most) for u, v in pairs]
    assert list(zip(*map(numbers, residuum.words_divide(x, y, n)), strict=True)) == divisions


def test_words_past_one_slice():
    values = np.arange(140_000, dtype=np.uint32)
    assert np.array_equal(
        residuum.words_mul_mod(values, values[::-1], 1000), values.astype(int) * values[::-1] % 1000
    )


@pytest.mark.parametrize("modulus", [97, 2**31 + 11, 2**40, 2**64 - 59, 2**100 + 277])
def test_words_take_lists_numbers_and_any_type(modulus):
    values = [0, 5, -7, 127]
    for given in [values, np.array(values), np.array(values, np.int8), np.array(values, ">i4")]:
        for exponent in [3, 2**40]:
            expected = [pow(value, exponent, modulus) for value in values]
            assert residuum.words_pow_mod(given, exponent, modulus).tolist() == expected
    mixed = [-1, 2**63, 10**40]
    table = residuum.words_mul_mod([[2], [-3]], mixed, modulus)
    assert table.tolist() == [[by * value % modulus for value in mixed] for by in (2, -3)]
    assert residuum.words_inverse_mod(np.uint32(3), modulus) == pow(3, -1, modulus)
    assert residuum.words_mul_mod([], 3, modulus).size == 0
    quotients, remainders = residuum.words_divide([2**63, 5], 0, modulus)
    assert (quotients[0], remainders[0]) == divmod(2**63, modulus)


def test_a_result_has_the_operands_type_if_that_holds_it():
    for given, modulus, result in [
        ("i8", 97, "i8"),
        ("u1", 97, "u1"),
        ("i1", 999, "u4"),
        ("u4", 2**40, "u8"),
    ]:
        assert residuum.words_mul_mod(np.ones(2, given), -1, modulus).dtype == result
    out = np.zeros(6, int)[::2]
    assert residuum.words_mul_mod([1, 2, 3], 50, 97, out=out) is out
    assert out.tolist() == [50, 3, 53]


@pytest.mark.parametrize("bits", [32, 64, 128])
def test_transforms_broadcast(bits):
    ntt, x = residuum.ntt(17, 4, bits=bits), [0, -1, 0, 0]
    batch = np.arange(8).reshape(2, 4)
    expected = -np.roll(batch, 1, axis=1) % 17
    assert np.array_equal(ntt.convolve(batch, x), expected)
    assert np.array_equal(ntt.convolve(x, batch.reshape(8)), expected.reshape(8))
    assert np.array_equal(ntt.multiply(batch, 3), 3 * batch % 17)


def test_another_librarys_array_gives_one_of_its_own():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        def __array_namespace__(self):
            return types.SimpleNamespace(from_dlpack=Foreign)

    ntt, values = residuum.ntt(17, 4), np.array([1, 2, 3, 4])
    found = ntt.forward(Foreign(values))
    assert type(found) is Foreign
    assert np.array_equal(np.from_dlpack(found), ntt.forward(values))
    ntt.inverse(found, out=found)
    resident = ntt.upload(found)
    for again in [np.from_dlpack(found), np.from_dlpack(resident), np.array(resident)]:
        assert again.tolist() == [1, 2, 3, 4]
