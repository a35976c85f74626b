"""Bad requests raise ordinary exceptions that name the cause."""

import numpy as np
import pytest

import residuum as r

NTT = r.ntt(17, 4)
FOUR = np.arange(4, dtype=np.uint32)
READ_ONLY = np.frombuffer(bytes(16), np.uint32)
MISALIGNED = np.frombuffer(bytearray(17), np.uint32, offset=1)
RESIDENT = NTT.upload(FOUR)

CASES = [
    (TypeError, "float", lambda: r.multiply(1.0, 2)),
    (TypeError, "str", lambda: r.ll("127")),
    (TypeError, "NoneType", lambda: r.gcd(None, 2)),
    (TypeError, "callable", lambda: r.Session(progress=1)),
    (TypeError, "either bits or k", lambda: r.factor(43)),
    (TypeError, "exponent must be an integer, not float", lambda: r.prp(1e3)),
    (TypeError, "bits must be a pair", lambda: r.factor(43, bits=70)),
    (TypeError, r"2\*\*91 - 1.*residuum.factorize", lambda: r.factor(91)),
    (TypeError, "values must hold integers, not float64", lambda: NTT.forward(FOUR / 1)),
    (TypeError, "other must hold integers.*float", lambda: NTT.convolve(FOUR, [1, 2, 3, 0.5])),
    (TypeError, "out must be an array", lambda: NTT.forward(FOUR, out=[0] * 4)),
    (TypeError, "Resident", lambda: NTT.convolve(RESIDENT, FOUR)),
    (TypeError, "in place", lambda: NTT.forward(RESIDENT, out=FOUR)),
    (RuntimeError, "borrowed", lambda: NTT.convolve(RESIDENT, RESIDENT)),
    (ValueError, "64 bits", lambda: r.ntt(17, 4, bits=64).forward(RESIDENT)),
    (ValueError, "names no device", lambda: r.Session("gpu")),
    (ValueError, "no device cuda:99", lambda: r.Session("cuda:99")),
    (ValueError, "no engine", lambda: r.Session(engine="steam")),
    (ValueError, "threads", lambda: r.Session(threads=0)),
    (ValueError, "seconds", lambda: r.Session(save_every=-1)),
    (ValueError, "together", lambda: r.Session("cpu,cpu").multiply(2, 3)),
    (ValueError, "not a factor", lambda: r.prp(11, factors=[7])),
    (ValueError, "proof power", lambda: r.prp(127, proof_power=99)),
    (ValueError, "as a proof", lambda: r.verify(__file__)),
    (ValueError, "negative", lambda: r.sqrt_rem(-1)),
    (ValueError, "odd", lambda: r.jacobi(3, 4)),
    (ValueError, "column 3", lambda: r.from_text("12x")),
    (ValueError, "not an odd prime", lambda: r.ntt(15, 2)),
    (ValueError, "does not fit", lambda: r.ntt(2**61 - 1, 2, bits=32)),
    (ValueError, "whole number", lambda: NTT.forward(FOUR.reshape(2, 2))),
    (ValueError, "index 3", lambda: NTT.forward(6 * FOUR)),
    (ValueError, "whole number", lambda: NTT.forward(FOUR[0])),
    (ValueError, "whole number", lambda: NTT.convolve(FOUR, 3)),
    (ValueError, "shapes", lambda: NTT.convolve([FOUR] * 2, [FOUR] * 3)),
    (ValueError, "shapes", lambda: r.words_mul_mod(FOUR, [1, 2], 7)),
    (ValueError, "out must have", lambda: r.words_mul_mod(FOUR, 2, 999, out=np.zeros(4, "i1"))),
    (ValueError, "one axis", lambda: r.poly_multiply(FOUR.reshape(2, 2), FOUR)),
    (ValueError, "no inverse", lambda: r.pow_mod(6, -1, 9)),
    (ValueError, "no end", lambda: np.array(r.Primes())),
    (ValueError, "not prime.*residuum.test", lambda: r.factor(91, bits=(1, 20))),
    (ValueError, "no product", lambda: r.factorize(0)),
    (ValueError, "writable", lambda: NTT.forward(FOUR, out=READ_ONLY)),
    (ValueError, "aligned", lambda: NTT.forward(FOUR, out=MISALIGNED)),
    (ValueError, "zero", lambda: r.words_mul_mod(FOUR, FOUR, 0)),
    (ValueError, "no register 1", lambda: r.ring(127).square(1)),
    (ValueError, "no register 2", lambda: r.ring(127).run([("set", 0, (0, "+", 2))])),
    (ValueError, "sign", lambda: r.ring(127).run([("set", 0, (0, "*", 0))])),
    (ValueError, "an operation is", lambda: r.ring(127).run([("multiply", 0, 0)])),
    (ValueError, "no member 2", lambda: r.ring(127, batch=2).read(0, 2)),
    (ValueError, "batch", lambda: r.ring(127, batch=0)),
    (ValueError, "must be odd", lambda: r.ring_modulo(10)),
    (ValueError, "at least 3", lambda: r.ring_modulo((1, 2, 3, -9))),
    (ValueError, "at most", lambda: r.ring_modulo((3, 2, 10**30, 1))),
    (ValueError, "k must not be negative", lambda: r.ring_modulo((-3, 2, 5, 1))),
    (ZeroDivisionError, "zero", lambda: r.div_rem(1, 0)),
    (ZeroDivisionError, "zero", lambda: r.remainders(1, [1, 0])),
    (ZeroDivisionError, "zero", lambda: r.poly_multiply(FOUR, FOUR, 0)),
    (OverflowError, "x must not be negative", lambda: r.count_primes(-1)),
    (OverflowError, r"exponent is too large.*2\*\*32 - 1.*residuum.test", lambda: r.ll(2**64)),
    (OverflowError, f"x is too large: the limit is {10**27}", lambda: r.count_primes(10**40)),
    (OverflowError, r"last is too large: the limit is 2\*\*64 - 1", lambda: r.Primes(0, 2**64)),
    (OverflowError, "bits is too large: the limit is 96", lambda: r.factor(43, bits=(1, 2**70))),
    (OverflowError, "count must not be negative", lambda: r.Primes().take(-1)),
    (OverflowError, "exponents must not be negative", lambda: r.words_pow_mod(FOUR, -1, 7)),
    (OverflowError, "exponents is too large", lambda: r.words_pow_mod(FOUR, 2**64, 7)),
    (OverflowError, "count is too large", lambda: r.ring(127).square(0, count=2**70)),
    (OverflowError, "register is too large", lambda: r.ring(127)[2**70]),
    (OverflowError, "member must not be negative", lambda: r.ring(127).read(0, -1)),
    (OverflowError, "multiplier is", lambda: r.ring(127).run([("multiply", 0, 0, 0, 2**40)])),
    (OverflowError, "register is", lambda: r.ring(127).run([("set", 0, (0, "+", 2**70))])),
    (ValueError, "1 or 2 chains", lambda: r.ll(127, chains=3)),
    (ValueError, "exponent", lambda: r.ll(2**32 + 15)),
    (ValueError, "limit", lambda: r.count_primes(10**28)),
    (ValueError, "limit", lambda: r.factor(43, bits=(1, 200))),
    (ValueError, "length", lambda: r.ntt(2**64 - 2**32 + 1, 2**60)),
    (MemoryError, "memory", lambda: r.pi(10**18)),
    (MemoryError, "memory", lambda: r.ring(10**9, 60_000)),
    (MemoryError, "memory", lambda: r.factorial(10**15)),
    (MemoryError, "allocate", lambda: r.Primes().take(2**56)),
]


@pytest.mark.parametrize(("kind", "words", "call"), CASES)
def test_it_raises(kind, words, call):
    with pytest.raises(kind, match=words):
        call()
