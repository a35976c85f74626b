"""Work on the arrays of CuPy and PyTorch, where they lie on a CUDA card.

The array's own library allocates results and makes any copy, so its memory pool and its current
stream are used. The native calls then work in place, as if in that stream.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ._convert import Operand, common_shape, library_of
from ._native import Card, Tensor

# DLPack's CUDA and CUDA managed memory.
CUDA_DEVICES = (2, 13)
LEGACY_DEFAULT_STREAM = 1

open_cards: dict[int, Card] = {}


def card_at(index: int) -> Card:
    return open_cards.get(index) or open_cards.setdefault(index, Card(index))


def is_on_card(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in CUDA_DEVICES


class StreamProbe:
    """DLPack tells a library's current stream only to an array that the library imports."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.stream = LEGACY_DEFAULT_STREAM

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        if stream is not None and stream > 0:
            self.stream = stream
        return self.array.__dlpack__(stream=stream, **options)


class Place:
    """The card, library, stream and type of the first operand that is on a card."""

    def __init__(self, operands: Sequence[Operand]) -> None:
        self.model = next(it.given for it in operands if is_on_card(it.given))
        self.library = library_of(self.model)
        if self.library is None:
            raise TypeError(f"{type(self.model).__name__} is of no library that has from_dlpack")
        probe = StreamProbe(self.model)
        self.library.from_dlpack(probe)
        self.stream = probe.stream
        self.card = card_at(int(self.model.__dlpack_device__()[1]))
        self.element = self.tensor(self.model)

    def tensor(self, array: Any) -> Tensor:
        return Tensor(array.__dlpack__(stream=self.stream))

    def array(self, operand: Operand, bits: int) -> Any:
        """The operand in this library, with numbers from the host converted as they are there."""
        if self.element.bits != min(bits, 64):
            raise TypeError(f"values of {bits} bits cannot be {self.model.dtype} on a card")
        if not is_on_card(operand.given):
            words = operand.words(operand.numbers(), bits).copy()
            dtype = f"{'i' if self.element.is_signed else 'u'}{self.element.bits // 8}"
            return self.library.asarray(words.view(dtype))
        if operand.given.dtype != self.model.dtype:
            raise TypeError(f"{operand.name} must be {self.model.dtype}, as the other operand is")
        if bits == 128 and tuple(operand.given.shape[-1:]) != (2,):
            raise TypeError(f"{operand.name} needs a last axis of two, for the low and high halves")
        return operand.given

    def copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        """A new contiguous array. One that is made like a single axis has no other order."""
        flat = self.library.broadcast_to(self.model.reshape(-1)[:1], shape).reshape(-1)
        copy = self.library.empty_like(flat).reshape(shape)
        copy[...] = array
        return copy

    def dense(self, array: Any, shape: tuple[int, ...]) -> Any:
        is_ready = is_on_card(array) and tuple(array.shape) == shape and self.tensor(array).is_dense
        return array if is_ready else self.copy(array, shape)

    def check(self, operand: Operand, array: Any, bits: int, most: int | None) -> None:
        """Waits, and refuses a value above `most`, or else a negative one."""
        fault = f"not from 0 to {most}"
        if most is None and self.element.is_signed and bits < 128:
            most, fault = 2 ** (bits - 1) - 1, "negative"
        if most is not None and is_on_card(operand.given):
            index = self.card.first_above(self.tensor(array), bits, most, self.stream)
            if index is not None:
                raise ValueError(f"the value at index {index} of {operand.name} is {fault}")

    def run(
        self,
        call: Callable[[Tensor, Tensor], None],
        operands: Sequence[Operand],
        arrays: Sequence[Any],
        bits: int,
        out: Any,
        *,
        check: bool,
        most: int | None = None,
        results: int = 1,
    ) -> Any:
        """Calls on a copy of the first array, or on `out`, and on the last. All are broadcast."""
        shape = common_shape([tuple(array.shape) for array in arrays])
        if out is not None and not (
            is_on_card(out) and (tuple(out.shape), out.dtype) == (shape, self.model.dtype)
        ):
            raise ValueError(f"out must be on the card, as {self.model.dtype} of the shape {shape}")
        dense = [self.dense(array, shape) for array in arrays]
        for operand, array in zip(operands, dense, strict=True) if check else ():
            self.check(operand, array, bits, most)

        # Whatever is written must be `out`, or a copy that is not the caller's.
        work = list(dense)
        for at in range(results):
            if dense[at] is operands[at].given and dense[at] is not out:
                work[at] = self.copy(dense[at], shape)
        values, other = self.tensor(work[0]), self.tensor(work[-1])
        if 0 < abs(values.address - other.address) < values.bytes:
            other = self.tensor(self.copy(work[-1], shape))
        call(values, other)
        if out is None:
            return work[0] if results == 1 else tuple(work)
        if out is not work[0]:
            out[...] = work[0]
        return out
