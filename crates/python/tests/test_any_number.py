"""The test of any number, against Python's own integers."""

import pickle
from pathlib import Path

import pytest

import residuum


def test_an_expression_and_its_value_have_one_verdict() -> None:
    number = 5 * 2**600 - 1
    for verdict in residuum.test("5*2^600 - 1"), residuum.test(number):
        assert not verdict
        assert verdict.res64 == pow(3, number - 1, number) % 2**64
    assert residuum.test(number, residue="genefer").res64 == pow(2, number - 1, number) % 2**64


def test_a_prime_is_proved_where_its_form_allows() -> None:
    verdict = residuum.test(3 * 2**534 + 1)
    assert verdict == residuum.NumberVerdict(str(3 * 2**534 + 1), True, True, "proth", 1)
    assert pickle.loads(pickle.dumps(verdict)) == verdict
    assert eval(repr(verdict), vars(residuum)) == verdict
    wagstaff = residuum.test("(2^701+1)/3")
    assert wagstaff.is_prime
    assert not wagstaff.proved
    assert residuum.test(561).divisor == 3


@pytest.mark.parametrize("number", ["2^", "7/2", "9^9^9^9", 1, -7])
def test_what_is_no_number_is_refused(number: str | int) -> None:
    with pytest.raises(ValueError, match=r"malformed|not whole|too large|below 2|negative"):
        residuum.test(number)


def test_a_sieve_file_gives_a_verdict_for_each_row(tmp_path: Path) -> None:
    sieve = tmp_path / "sieve.txt"
    sieve.write_text("ABCD 3*2^$a+1 [533]\n1\n1\n")
    verdicts = residuum.Session(dir=tmp_path).test_file(sieve)
    assert [(it.number, it.is_prime) for it in verdicts] == [
        ("3*2^533+1", False),
        ("3*2^534+1", True),
        ("3*2^535+1", False),
    ]
