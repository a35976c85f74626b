"""Mersenne numbers, factors and primes."""

import hashlib
import pickle

import numpy as np
import pytest

import residuum


def test_verdicts():
    exponents = [p for p in range(2, 130) if residuum.ll(p)]
    assert exponents == [2, 3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127]
    mersenne = 2**1009 - 1
    verdict = residuum.Session("cpu", threads=1, engine="ntt").prp(1009)
    assert verdict == residuum.Verdict(1009, False, pow(3, mersenne - 1, mersenne) % 2**64)
    assert pickle.loads(pickle.dumps(verdict)) == eval(repr(verdict), vars(residuum)) == verdict
    assert residuum.prp(15).res64 is None
    assert "2**65537 - 1" in repr(residuum.Verdict(65537, False))
    cofactor = residuum.prp(41, factors=[13367])
    assert (cofactor.is_prime, eval(cofactor.number)) == (True, 164511353)


def test_a_proof_verifies_until_it_is_changed():
    proof = residuum.prp(1279, proof_power=2).proof
    assert residuum.verify(proof) == residuum.Verdict(1279, True, 1)
    data = bytearray(proof.read_bytes())
    data[-9] ^= 1
    proof.write_bytes(data)
    with pytest.raises(residuum.InvalidProofError):
        residuum.verify(proof)


def test_pm1_ecm_and_the_cofactor_of_a_new_factor():
    found = residuum.pm1(3203, b1=61, b2=977)
    assert (found["exponent"], found["factors"], found["b2"]) == (3203, [24815594831], 977)
    assert residuum.pm1(3203, b1=61, b2=977, factors=found["factors"])["factors"] == []
    assert residuum.pm1(3203, b1=61, b2=1500, b2_start=1200)["factors"] == []
    found = residuum.ecm(2729, 431, curves=2, sigma=955433894827)
    assert (found["factors"], found["sigma"]) == ([209927680956001], 955433894828)
    with pytest.raises(ValueError, match="B2"):
        residuum.pm1(3203, b1=61, b2=60)
    proof = residuum.prp(1063, proof_power=2).proof
    assert residuum.verify(proof, factors=[1485761479])
    assert not residuum.verify(proof)


def test_probes_and_certs():
    residue = pow(3, 2**500, 2**1009 - 1)
    assert residuum.probe(1009, 500)[0] == residue % 2**64
    assert residuum.probe(1009, 3, ll=True)[0] == 37634
    digest = hashlib.sha3_256(residue.to_bytes(127, "little")).digest()
    assert residuum.cert(1009, (3).to_bytes(127, "little"), 500) == digest[::-1].hex()


def test_a_ring():
    modulus, ring = 2**4423 - 1, residuum.ring(4423, registers=3)
    ring[0], ring[1] = 3**9000, -(5**9000)
    ring.copy(2, 1)
    ring.multiply(0, 1)
    ring.square(1, 100)
    ring.lucas(2)
    assert list(ring) == [
        -(15**9000) % modulus,
        pow(5, 9000 << 100, modulus),
        (25**9000 - 2) % modulus,
    ]
    # Long enough to be done in slices.
    ring[0] = 3
    ring.square(0, 30 * ring.exponent)
    assert ring[0] == pow(3, 2**30, modulus)


def test_a_ring_modulo_any_odd_number():
    forms = [(3, 2, 6000, -1), (1, 1534, 1024, 1), (10**30, 7, 900, 1)]
    cases = [(form, form[0] * form[1] ** form[2] + form[3]) for form in forms]
    for given, modulus in [*cases, (7**8000 + 2, 7**8000 + 2)]:
        ring = residuum.ring_modulo(given, 2)
        ring[0], ring[1] = 3**9000, -(5**9000)
        ring.run([("multiply", 0, (0, "-", 1), 1, 3)])
        ring.lucas(1)
        assert ring.modulus == modulus
        assert ring[0] == -3 * (3**9000 + 5**9000) * 5**9000 % modulus
        assert ring[1] == (5**18000 - 2) % modulus


def test_a_list_of_operations_on_a_batch():
    modulus, y = 2**4423 - 1, 5**9000
    ring = residuum.ring(4423, 3, batch=3, random_operands=True, sums=True, max_multiplier=7)
    starts = [3**9000, -(7**9000), 0]
    ring[1] = y
    for member, x in enumerate(starts):
        ring.write(0, member, x)
    ring.run(
        [
            ("transform", 1),
            ("multiply", 2, (0, "-", 1), 1),
            ("multiply", 2, (2, "+", 0), (2, "+", 0), 7),
            ("set", 0, (1, "-", 2)),
        ]
    )
    expected = [(y - 7 * ((x - y) * y + x) ** 2) % modulus for x in starts]
    assert [ring.read(0, member) for member in range(ring.batch)] == expected


def test_factors():
    assert residuum.factor(43, bits=(1, 25)) == [431, 9719, 2099863]
    assert residuum.factor(43, k=(6, 113)) == [9719]
    residuum.factor(43, bits=(1, 25), share=(0, 2))
    with pytest.raises(ValueError, match="cannot merge"):
        residuum.merge_factors(43, bits=(1, 25))
    residuum.factor(43, bits=(1, 25), share=(1, 2))
    assert residuum.merge_factors(43, bits=(1, 25)) == [431, 9719, 2099863]


def test_counts():
    assert residuum.count_primes(10**9, check=True) == 50_847_534
    assert residuum.count_between(100, 200) == 21
    assert residuum.nth_prime(10**6) == 15_485_863
    for index in range(2):
        residuum.count_share(10**10, (index, 2))
    assert residuum.merge_count(10**10) == 455_052_511


def test_lists():
    expected = [n for n in range(2, 1000) if all(n % d for d in range(2, n))]
    primes = residuum.Primes(last=1000)
    assert [next(primes), *primes.take(5).tolist(), *primes] == expected
    assert residuum.Primes(0, 1000).take(10**30).tolist() == expected
    assert len(residuum.ntt_primes(8, 4, limit=10**30)) == 24
    primes = residuum.Primes(0, 1000)
    next(primes)
    assert [n for n in range(-1, 1100) if n in primes] == expected[1:]
    assert np.array(primes).tolist() == list(primes) == expected[1:]
    assert next(residuum.Primes(2**63)) == 2**63 + 29
    assert residuum.Primes().take(0).size == 0
    assert residuum.Primes().take(2 * 10**6)[-1] == 32_452_843


def test_every_short_range_fits_its_array():
    for first in range(12):
        for last in range(130):
            assert np.array(residuum.Primes(first, last)).tolist() == list(
                residuum.Primes(first, last)
            )
