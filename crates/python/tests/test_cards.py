"""Arrays on a card: CuPy's and PyTorch's where there is one, and in any case a stand-in's."""

import ctypes
import types

import numpy as np
import pytest

import residuum
from residuum import _cards

STREAM = 77
Q = 998_244_353


class StandIn:
    """Host memory that claims to be on a card, and insists on its library's stream."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def __dlpack_device__(self):
        return (2, 0)

    def __dlpack__(self, *, stream):
        assert stream == STREAM
        return self.array.__dlpack__()

    def __array_namespace__(self):
        functions = [np.asarray, np.broadcast_to, np.empty_like, np.tile]
        return types.SimpleNamespace(
            from_dlpack=lambda array: array.__dlpack__(stream=STREAM),
            **{function.__name__: standing_in(function) for function in functions},
        )

    def __getitem__(self, index):
        return StandIn(self.array[index])

    def __setitem__(self, index, other):
        self.array[index] = other.array

    def reshape(self, shape):
        return StandIn(self.array.reshape(shape))

    def tolist(self):
        return self.array.tolist()


def standing_in(function):
    return lambda first, *rest: StandIn(function(getattr(first, "array", first), *rest).copy())


class CardOnHost:
    """Does a card's work by the host's calls, on the memory that it is pointed to."""

    @staticmethod
    def view(tensor):
        assert tensor.is_dense
        memory = (ctypes.c_char * tensor.bytes).from_address(tensor.address)
        return np.frombuffer(memory, f"u{tensor.bits // 8}").reshape(tensor.shape)

    def first_above(self, values, bits, most, stream):
        numbers = self.view(values).reshape(-1, max(bits // 64, 1))
        return next(
            (at for at, it in enumerate(numbers) if int.from_bytes(it, "little") > most), None
        )

    def words(self, name, values, other, bits, modulus, stream):
        x, y = self.view(values), self.view(other)
        if name == "words_divide":
            x[...], y[...] = residuum.words_divide(x, y, modulus)
        else:
            getattr(residuum, name)(*[x, y][: 1 if "inverse" in name else 2], modulus, out=x)

    def transform(self, ntt, name, values, other, stream):
        x, y = self.view(values), self.view(other)
        getattr(ntt, name)(*[x, y][: 1 if name in ("forward", "inverse") else 2], out=x)


def library_with_card(name):
    library = pytest.importorskip(name)
    if not any(device.startswith("cuda") for device, _ in residuum.devices()):
        pytest.skip("there is no CUDA card")
    return library


@pytest.fixture(params=["stand-in", "cupy", "torch"])
def on_card(request, monkeypatch):
    """What copies a NumPy array to the card."""
    if request.param == "stand-in":
        monkeypatch.setattr(_cards, "card_at", lambda index: CardOnHost())
        return lambda array: StandIn(array.copy())
    library = library_with_card(request.param)
    return library.asarray if request.param == "cupy" else lambda it: library.tensor(it).cuda()


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
def test_transforms(on_card, dtype):
    ntt = residuum.ntt(Q, 8, bits=8 * np.dtype(dtype).itemsize)
    a, b = np.random.default_rng(1).integers(Q, size=(2, 1030, 8)).astype(dtype)
    x, y = on_card(a), on_card(b)
    found = ntt.convolve(x, y[0])
    assert (type(found), found.dtype) == (type(x), x.dtype)
    assert found.tolist() == ntt.convolve(a, b[0]).tolist()
    assert ntt.multiply(x[::2], -3).tolist() == ntt.multiply(a[::2], -3).tolist()
    assert ntt.convolve(x.reshape(-1), b[0]).tolist() == ntt.convolve(a.reshape(-1), b[0]).tolist()
    assert (x.tolist(), y.tolist()) == (a.tolist(), b.tolist())

    assert ntt.forward(y, out=y, check=False) is y
    assert y.tolist() == ntt.forward(b).tolist()
    ntt.multiply(x[1:], x[:-1], out=x[1:])
    later = x[1:]
    ntt.multiply(later, x[:-1], out=later)
    for _ in range(2):
        a[1:] = ntt.multiply(a[1:], a[:-1])
    assert x.tolist() == a.tolist()


@pytest.mark.parametrize(("dtype", "modulus"), [("i4", Q), ("i8", 2**61), ("u8", 2**100 + 1)])
def test_words(on_card, dtype, modulus):
    a, b = np.random.default_rng(2).integers(2**31, size=(2, 301, 2)).astype(dtype)
    x, y = on_card(a), on_card(b)
    for call in [
        lambda x, y: residuum.words_mul_mod(x[1:], y[:-1], modulus),
        lambda x, y: residuum.words_pow_mod(x, 65_537, modulus),
        lambda x, y: residuum.words_inverse_mod(x, modulus),
        lambda x, y: residuum.words_divide(x, 0, modulus)[1],
    ]:
        assert call(x, y).tolist() == call(a, b).tolist()
    assert (x.tolist(), y.tolist()) == (a.tolist(), b.tolist())


def test_refusals(on_card):
    ntt, x = residuum.ntt(17, 4), on_card(np.array([1, 2, -3, 17], "i4"))
    for kind, words, call in [
        (ValueError, "index 2 of values is not from 0 to 16", lambda: ntt.forward(x, out=x)),
        (ValueError, "index 2 of factors is negative", lambda: residuum.words_mul_mod(1, x, 7)),
        (ValueError, "out must be on the card", lambda: ntt.forward(x, out=np.zeros(4, "i4"))),
        (TypeError, "32 bits cannot be", lambda: ntt.forward(on_card(np.zeros(4, "i8")))),
        (TypeError, "must hold integers", lambda: ntt.forward(on_card(np.zeros(4)))),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert x.tolist() == [1, 2, -3, 17]


@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_work_waits_in_the_callers_stream(name):
    library = library_with_card(name)
    ntt, a = residuum.ntt(Q, 1024), np.random.default_rng(3).integers(Q, size=1024).astype("i4")
    if name == "cupy":
        source, stream = library.asarray(a), library.cuda.Stream(non_blocking=True)
        slow = library.zeros(1 << 28, "f4")
    else:
        source, stream = library.tensor(a).cuda(), library.cuda.stream(library.cuda.Stream())
        slow = library.zeros(1 << 28).cuda()
    x = library.zeros_like(source)
    assert not any(ntt.forward(x).tolist())
    with stream:
        # The second round compiles nothing, so the host is far ahead of the card.
        for _ in range(2):
            x[...] = 0
            for _ in range(100):
                slow += 1
            x[...] = source
            ntt.forward(x, out=x, check=False)
            assert (x + 1).tolist() == (ntt.forward(a) + 1).tolist()
