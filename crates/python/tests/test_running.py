"""Progress, Ctrl-C, threads, processes and the command."""

import doctest
import json
import logging
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import residuum

COMMAND = [sys.executable, "-m", "residuum"]
LONG_CALLS = {
    "ll": lambda it: it.ll(3_021_377),
    "prp": lambda it: it.prp(3_021_377),
    "probe": lambda it: it.probe(86_243, 10**12),
    "factor": lambda it: it.factor(1_000_003, bits=(70, 80)),
    "count_primes": lambda it: it.count_primes(10**17),
    "count_between": lambda it: it.count_between(0, 10**14),
    "pow_mod": lambda it: it.pow_mod(3, 2**10**8 - 1, 3**50_000 + 2),
    "next_prime": lambda it: it.next_prime(3**20_000),
    "list": lambda it: it.ring(1_257_787).run([("multiply", 0, 0, 0)] * 10**6),
    "ring": lambda it: it.ring(86_243).square(0, 10**12),
    "ntt_primes": lambda it: it.ntt_primes(64, 2**30, limit=10**9, root_of_two=True),
}


class Enough(Exception):
    pass


def stop(fraction, seconds_left):
    if fraction > 0:
        raise Enough


@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_ctrl_c_stops_a_call_while_other_threads_run(call):
    under_way = threading.Event()

    def press():
        under_way.wait()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A shell ignores this signal in the jobs that it starts in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    session = residuum.Session("cpu", progress=lambda *_: under_way.set())
    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        call(session)
    assert session.multiply(6, 7) == 42


def test_a_stopped_test_is_saved_and_goes_on(caplog):
    session = residuum.Session(dir="state", progress=stop)
    caplog.set_level(logging.INFO, "residuum")
    for is_resumed in [False, True]:
        with pytest.raises(Enough):
            session.ll(756_839)
        assert ("resuming at iteration" in caplog.text) == is_resumed
    assert Path("state/M756839-ll").is_dir()


def test_notes_follow_the_level_and_run_no_python_while_ignored(caplog, monkeypatch):
    notes = []
    monkeypatch.setattr(logging.getLogger("residuum"), "info", lambda _, line: notes.append(line))
    for logger, level, is_heard in [
        (None, logging.WARNING, False),
        (None, logging.INFO, True),
        ("residuum", logging.INFO + 1, False),
        ("residuum", logging.DEBUG, True),
    ]:
        caplog.set_level(level, logger)
        notes.clear()
        assert residuum.prp(127)
        assert any(note.startswith("running on") for note in notes) == is_heard


def test_a_level_that_is_lowered_during_a_call_counts(caplog):
    caplog.set_level(logging.WARNING, "residuum")
    session = residuum.Session(progress=lambda *_: caplog.set_level(logging.INFO, "residuum"))
    assert session.prp(4423)
    assert "running on" not in caplog.text
    assert "check passed at iteration 4423" in caplog.text


def test_a_stopped_ring_keeps_its_register_and_words_stop():
    session = residuum.Session(progress=stop)
    ring = session.ring(127)
    ring[0] = 3
    with pytest.raises(Enough):
        ring.square(0, 10**15)
    assert ring[0] == 3
    with pytest.raises(Enough):
        session.words_mul_mod(*[np.ones(300_000, np.uint32)] * 2, 7)


def test_a_short_test_leaves_no_files():
    assert residuum.prp(521)
    assert not list(Path().iterdir())


def test_progress_may_call_the_same_session():
    products = []
    session = residuum.Session(progress=lambda *_: products.append(session.multiply(6, 7)))
    assert session.count_between(0, 10**7) == 664_579
    assert set(products) == {42}


def square_of_power(exponent):
    return residuum.square(3**exponent)


def test_threads_and_forks_share_the_default_session():
    exponents = range(200_000, 1_000_000, 200_000)
    expected = [9**exponent for exponent in exponents]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(square_of_power, exponents)) == expected
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(square_of_power, exponents).get(120) == expected


def test_a_pool_of_processes_takes_the_functions():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map_async(residuum.prp, [127, 131]).get(120) == [
            residuum.prp(127),
            residuum.prp(131),
        ]


def test_everything_can_be_pickled():
    def again(thing):
        return pickle.loads(pickle.dumps(thing))

    for name in set(residuum.__all__) - {"__version__"}:
        assert again(getattr(residuum, name)) == getattr(residuum, name)
    session = again(residuum.Session("cpu", threads=1, engine="fft-ds", dir="d", progress=stop))
    with pytest.raises(Enough):
        session.ll(756_839)
    assert Path("d/M756839-ll").is_dir()
    ntt = residuum.ntt(17, 4, negacyclic=True, bit_reversed=True, root=8, bits=64)
    assert again(ntt).forward([1, 2, 3, 4]).tolist() == ntt.forward([1, 2, 3, 4]).tolist()
    assert again(ntt.upload([1, 2, 3, 4])).download().tolist() == [1, 2, 3, 4]
    primes = residuum.Primes(0, 20)
    primes.take(3)
    assert list(again(primes)) == list(primes) == [7, 11, 13, 17, 19]
    assert set(again(residuum.ntt_primes(8, 4))) == set(residuum.ntt_primes(8, 4))
    assert type(again(residuum.InvalidProofError("no"))) is residuum.InvalidProofError


def test_a_fork_can_drop_a_session_that_has_threads():
    sessions = [residuum.Session("cpu", threads=4)]
    x = (1 << 5_000_000) - 1
    expected = sessions[0].square(x)

    def child():
        assert sessions[0].square(x) == expected
        sessions.clear()
        assert residuum.Session("cpu", threads=4).square(x) == expected

    for target in [sessions.clear, child]:
        process = multiprocessing.get_context("fork").Process(target=strictly, args=[target])
        process.start()
        process.join(120)
        process.kill()
        assert process.exitcode == 0


def strictly(work):
    # Python only prints a panic in a destructor.
    sys.unraisablehook = lambda _: os._exit(1)
    work()


def test_the_command():
    done = subprocess.run([*COMMAND, "ll", "521", "--json"], capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "P")
    for arguments in [["ll", "x"], ["ll", "7", "--device", "cuda:99"]]:
        assert subprocess.run([*COMMAND, *arguments], capture_output=True).returncode == 2
    assert residuum.devices()[0][0] == "cpu"


@pytest.mark.parametrize("page", ["library.md", "polynomials.md", "ring.md"])
def test_the_examples_in_the_docs(page):
    guide = Path(__file__).parents[3] / "docs" / page
    text = guide.read_text(encoding="utf-8").replace("```", "")
    test = doctest.DocTestParser().get_doctest(text, {}, guide.name, str(guide), 0)
    for failed, attempted in [doctest.DocTestRunner().run(test), doctest.testmod(residuum)]:
        assert (failed, attempted > 0) == (0, True)
