"""Mersenne tests, huge integers, transforms and primes, on GPUs and CPUs.

>>> import residuum
>>> residuum.ll(521).is_prime
True

The functions are the methods of a default `Session`. Make your own to choose a device or to follow
progress. Messages go to the logger "residuum".

`ll`, `prp` and `factor` take the exponent p of 2**p - 1. `test` takes a number itself.
"""

from ._native import (
    Error,
    InvalidProofError,
    Ntt,
    NttPrime,
    NumberVerdict,
    Primes,
    Resident,
    Ring,
    Session,
    Verdict,
    __version__,
    devices,
)

_session = Session()

ll = _session.ll
prp = _session.prp
test = _session.test
test_file = _session.test_file
verify = _session.verify
probe = _session.probe
cert = _session.cert
ring = _session.ring
ring_modulo = _session.ring_modulo
factor = _session.factor
merge_factors = _session.merge_factors
pm1 = _session.pm1
ecm = _session.ecm
count_primes = _session.count_primes
count_share = _session.count_share
merge_count = _session.merge_count
count_between = _session.count_between
nth_prime = _session.nth_prime
multiply = _session.multiply
square = _session.square
div_rem = _session.div_rem
sqrt_rem = _session.sqrt_rem
pow_mod = _session.pow_mod
gcd = _session.gcd
jacobi = _session.jacobi
inverse_mod = _session.inverse_mod
extended_gcd = _session.extended_gcd
is_probable_prime = _session.is_probable_prime
next_prime = _session.next_prime
factorize = _session.factorize
factorial = _session.factorial
product = _session.product
product_tree = _session.product_tree
remainders = _session.remainders
poly_multiply = _session.poly_multiply
to_text = _session.to_text
from_text = _session.from_text
pi = _session.pi
pi_hex = _session.pi_hex
ntt = _session.ntt
ntt_primes = _session.ntt_primes
words_mul_mod = _session.words_mul_mod
words_pow_mod = _session.words_pow_mod
words_inverse_mod = _session.words_inverse_mod
words_divide = _session.words_divide

__all__ = [
    "Error",
    "InvalidProofError",
    "Ntt",
    "NttPrime",
    "NumberVerdict",
    "Primes",
    "Resident",
    "Ring",
    "Session",
    "Verdict",
    "__version__",
    "cert",
    "count_between",
    "count_primes",
    "count_share",
    "devices",
    "div_rem",
    "ecm",
    "extended_gcd",
    "factor",
    "factorial",
    "factorize",
    "from_text",
    "gcd",
    "inverse_mod",
    "is_probable_prime",
    "jacobi",
    "ll",
    "merge_count",
    "merge_factors",
    "multiply",
    "next_prime",
    "nth_prime",
    "ntt",
    "ntt_primes",
    "pi",
    "pi_hex",
    "pm1",
    "poly_multiply",
    "pow_mod",
    "probe",
    "product",
    "product_tree",
    "prp",
    "remainders",
    "ring",
    "ring_modulo",
    "sqrt_rem",
    "square",
    "test",
    "test_file",
    "to_text",
    "verify",
    "words_divide",
    "words_inverse_mod",
    "words_mul_mod",
    "words_pow_mod",
]
