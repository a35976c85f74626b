"""Mersenne tests, huge integers, transforms and primes, on GPUs and CPUs.

>>> import residuum
>>> residuum.ll(521).is_prime
True

The functions are the methods of a default `Session`. Make your own to choose a device or to follow
progress. Messages go to the logger "residuum".
"""

from ._native import (
    Error,
    InvalidProofError,
    Ntt,
    NttPrime,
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
verify = _session.verify
probe = _session.probe
cert = _session.cert
ring = _session.ring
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
to_text = _session.to_text
from_text = _session.from_text
pi = _session.pi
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
    "factor",
    "from_text",
    "gcd",
    "jacobi",
    "ll",
    "merge_count",
    "merge_factors",
    "multiply",
    "nth_prime",
    "ntt",
    "ntt_primes",
    "pi",
    "pm1",
    "pow_mod",
    "probe",
    "prp",
    "ring",
    "sqrt_rem",
    "square",
    "to_text",
    "verify",
    "words_divide",
    "words_inverse_mod",
    "words_mul_mod",
    "words_pow_mod",
]
