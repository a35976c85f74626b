"""The calls on arrays, for any operands that the native ones do not take as they are."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ._cards import Place, is_on_card
from ._convert import Operand, like, run
from ._native import Ntt, Resident, Session, Tensor


def place_of(operands: Sequence[Operand]) -> Place | None:
    return Place(operands) if any(is_on_card(it.given) for it in operands) else None


def arrays_of(place: Place | None, operands: Sequence[Operand], bits: int) -> list[Any]:
    return [place.array(it, bits) if place else it.words(it.numbers(), bits) for it in operands]


def transform(ntt: Ntt, name: str, values: Any, other: Any, out: Any, check: bool) -> Any:
    operands = [Operand("values", values, ntt.modulus)]
    operands += [Operand("other", other, ntt.modulus)] if name in ("convolve", "multiply") else []
    place, bits = place_of(operands), ntt.bits
    arrays = arrays_of(place, operands, bits)
    # A number multiplies every value. A single polynomial goes with each one of a longer row.
    rows = [row_of(array, bits) for array in arrays]
    row = max(rows)
    for at, own in enumerate(rows):
        if own == ntt.length and row > own and row % own == 0:
            repeats = (row // own, 1) if bits == 128 else (row // own,)
            arrays[at] = (place.library if place else np).tile(arrays[at], repeats)
        elif name != "multiply" or own == row:
            check_row(ntt, own)
    if place is None:
        return run(getattr(ntt, name), operands, arrays, bits, out)

    def call(values: Tensor, other: Tensor) -> None:
        place.card.transform(ntt, name, values, other, place.stream)

    return place.run(call, operands, arrays, bits, out, check=check, most=ntt.modulus - 1)


def upload(ntt: Ntt, values: Any, check: bool) -> Resident:
    operands = [Operand("values", values, ntt.modulus)]
    place = place_of(operands)
    [array] = arrays_of(place, operands, ntt.bits)
    check_row(ntt, row_of(array, ntt.bits))
    if place is None:
        return ntt.upload(np.array(array, order="C", ndmin=1 + (ntt.bits == 128)))
    array = place.dense(array, tuple(array.shape))
    if check:
        place.check(operands[0], array, ntt.bits, ntt.modulus - 1)
    return place.card.upload(ntt, place.tensor(array), place.stream)


def row_of(array: Any, bits: int) -> int:
    shape = tuple(array.shape[:-1] if bits == 128 else array.shape)
    return shape[-1] if shape else 1


def check_row(ntt: Ntt, row: int) -> None:
    if row % ntt.length:
        raise ValueError(
            f"rows of {row} values are not a whole number of transforms of length {ntt.length}"
        )


def words(
    session: Session, name: str, values: Any, other: Any, modulus: int, out: Any, check: bool
) -> Any:
    operands = [Operand("values", values, modulus)]
    operands += {
        "words_mul_mod": [Operand("factors", other, modulus)],
        "words_pow_mod": [Operand("exponents", other, None)],
    }.get(name, [])
    place, bits = place_of(operands), 32 if modulus < 2**32 else 64 if modulus < 2**64 else 128
    if place:
        bits = max(bits, place.element.bits)
    elif name == "words_pow_mod" and bits == 32 and operands[1].numbers().max(initial=0) >= 2**32:
        bits = 64
    return run_words(session, name, place, operands, modulus, bits, out, check)


def divide(session: Session, low: Any, high: Any, divisor: int, check: bool) -> Any:
    operands = [Operand("low", low, None), Operand("high", high, None)]
    place = place_of(operands)
    # The size of a word decides what `high` is worth, so it follows the type and not the values.
    bits = place.element.bits if place else 32 if operands[0].numbers().itemsize <= 4 else 64
    bits = bits if divisor < 2**64 else 128
    return run_words(session, "words_divide", place, operands, divisor, bits, None, check)


def run_words(
    session: Session,
    name: str,
    place: Place | None,
    operands: Sequence[Operand],
    modulus: int,
    bits: int,
    out: Any,
    check: bool,
) -> Any:
    if modulus == 0:
        raise ValueError("the modulus or divisor is zero")
    arrays, is_division = arrays_of(place, operands, bits), name == "words_divide"
    if place is None:
        last = {"divisor" if is_division else "modulus": modulus}
        return run(partial(getattr(session, name), **last), operands, arrays, bits, out)

    def call(values: Tensor, other: Tensor) -> None:
        place.card.words(name, values, other, bits, modulus, place.stream)

    return place.run(call, operands, arrays, bits, out, check=check, results=1 + is_division)


def poly_multiply(session: Session, a: Any, b: Any, modulus: int | None) -> Any:
    operands = [Operand("a", a, modulus), Operand("b", b, modulus)][: 1 if a is b else 2]
    arrays = [operand.numbers() for operand in operands]
    if any(array.ndim != 1 for array in arrays):
        raise ValueError("a polynomial is one list of coefficients, or an array of one axis")
    if modulus is not None and 0 < modulus < 2**64:
        pairs = zip(operands, arrays, strict=True)
        limbs = [np.ascontiguousarray(operand.words(array, 64)) for operand, array in pairs]
        return like(operands[0], session.poly_multiply(limbs[0], limbs[-1], modulus), 64)
    # As the native call does, this takes each coefficient's bits, and one more for the sign.
    sizes = [max(int(it.max(initial=0)), ~int(it.min(initial=0))).bit_length() for it in arrays]
    terms = min(array.size for array in arrays)
    if modulus is None and sizes[0] + sizes[-1] + terms.bit_length() < 64:
        limbs = [np.ascontiguousarray(array, np.int64) for array in arrays]
        return session.poly_multiply(limbs[0], limbs[-1])
    lists = [array.tolist() for array in arrays]
    return np.array(session.poly_multiply(lists[0], lists[-1], modulus), object)
