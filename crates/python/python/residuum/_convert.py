"""Turns what people pass for arrays into those that the native calls take, and calls again."""

import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Operand:
    """An argument. One with no `modulus` must fit a word as it is, and others are reduced."""

    name: str
    given: Any
    modulus: int | None

    def numbers(self) -> Array:
        """Its values, in a type of integers or as objects that are `int`."""
        given = self.given
        is_foreign = hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray)
        array = np.from_dlpack(given) if is_foreign else np.asarray(given)
        if array.dtype.kind in "iub":
            return array
        if array.dtype.kind != "O" and hasattr(given, "dtype"):
            raise TypeError(f"{self.name} must hold integers, not {array.dtype}")
        # NumPy makes floats of a list that has both negative numbers and those past 63 bits.
        try:
            exact = np.frompyfunc(operator.index, 1, 1)(np.array(given, object))
        except TypeError as error:
            raise TypeError(f"{self.name} must hold integers: {error}") from None
        return np.asarray(exact, object)

    def words(self, array: Array, bits: int) -> Array:
        """Those numbers as unsigned words, with a last axis of two for 128 bits."""
        if bits == 128 and self.is_pairs(array):
            return array
        least, greatest = (int(array.min()), int(array.max())) if array.size else (0, 0)
        if self.modulus is None and least < 0:
            raise OverflowError(f"{self.name} must not be negative")
        if self.modulus is None and greatest >> bits:
            raise OverflowError(f"{self.name} is too large: the limit is 2**{bits} - 1")
        if self.modulus and (least < 0 or greatest >= self.modulus):
            fits = max(greatest, self.modulus) < 2**63 and least >= -(2**63)
            array = np.asarray(array.astype(np.int64 if fits else object) % self.modulus)
        if bits < 128:
            return array.astype(f"u{bits // 8}", copy=False)
        pairs = [divmod(int(number), 2**64)[::-1] for number in array.flat]
        return np.array(pairs, np.uint64).reshape(*array.shape, 2)

    def is_pairs(self, array: Array) -> bool:
        is_array = hasattr(self.given, "dtype") and array.dtype == np.uint64
        return is_array and array.ndim > 1 and array.shape[-1] == 2


def library_of(array: Any) -> Any:
    """The module that makes arrays like this one, or None."""
    module = sys.modules.get(type(array).__module__.partition(".")[0])
    if not hasattr(module, "from_dlpack") and hasattr(array, "__array_namespace__"):
        module = array.__array_namespace__()
    return module if hasattr(module, "from_dlpack") else None


def common_shape(shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"the shapes {shapes[0]} and {shapes[1]} do not broadcast") from None


def run(
    call: Callable[..., Any],
    operands: Sequence[Operand],
    arrays: Sequence[Array],
    bits: int,
    out: Any,
) -> Any:
    """Calls with the `arrays` of words, broadcast, and gives results like the first operand."""
    shape = common_shape([array.shape for array in arrays])
    # The native calls need an axis, besides that of the pairs.
    native_shape = shape if len(shape) > (bits == 128) else (1, *shape)
    found = call(*(np.ascontiguousarray(np.broadcast_to(array, native_shape)) for array in arrays))
    if isinstance(found, tuple):
        return tuple(like(operands[0], each.reshape(shape), bits) for each in found)
    if out is None:
        return like(operands[0], found.reshape(shape), bits)
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    target = out if isinstance(out, np.ndarray) else np.from_dlpack(out)
    holds_all = target.dtype == found.dtype or holds(target.dtype, operands[0].modulus)
    if target.shape != shape or not holds_all:
        raise ValueError(f"out must have the shape {shape}, and a type that holds every residue")
    target[...] = found.reshape(shape)
    return out


def holds(dtype: np.dtype[Any], modulus: int | None) -> bool:
    return dtype.kind in "iu" and modulus is not None and modulus - 1 <= np.iinfo(dtype).max


def like(operand: Operand, words: Array, bits: int) -> Any:
    """A result in the operand's library, and in its type if that holds every residue."""
    model = operand.numbers()
    if bits == 128 and not operand.is_pairs(model):
        low, high = (words[..., half].astype(object) for half in (0, 1))
        words = np.asarray(low + high * 2**64, object)
    elif holds(model.dtype, operand.modulus):
        words = words.astype(model.dtype, copy=False)
    if words.ndim == 0:
        return int(words)
    library = library_of(operand.given)
    return words if library in (None, np) or words.dtype == object else library.from_dlpack(words)
