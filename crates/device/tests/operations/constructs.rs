//! Parameters, memory, atomics, and control.

use residuum_device::Fp64;
use residuum_lanes::record::{Cache, Global, Gpu, Pointer, Val};
use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use crate::{THREADS, download, expect, kernel, launch, position, queues, run};

#[test]
fn parameters_arrive_in_order() {
    let kernel = kernel("parameters", |gpu| {
        let (small, _unused) = (gpu.parameter::<u32>(), gpu.parameter::<u32>());
        let output = gpu.buffer::<i64>();
        gpu.when(gpu.thread().equals(0.into()), || {
            let (float, large) = (gpu.parameter::<f64>(), gpu.parameter::<i64>());
            output.store(0, [small.widen(), float.bits(), large, gpu.i64(-7)]);
        });
    });
    for queue in queues().filter(|queue| queue.info().fp64 != Fp64::Absent) {
        let output = queue.allocate::<i64>(4).unwrap();
        let args = [u32::MAX.into(), 5u32.into(), (&output).into(), 0.1.into(), i64::MIN.into()];
        run(&queue, &kernel, 1, &args);
        expect(&queue, &output, [u32::MAX.into(), 0.1.bits(), i64::MIN, -7]);
    }
}

#[test]
fn vectors_of_every_size_and_hint_move_whole() {
    const WORDS: u32 = 48;
    let hints = [Cache::Normal, Cache::SkipL1];
    let copy = |from: Global<u32>, to: Global<u32>| {
        to.store(0, from.load::<8>(0));
        to.store(8, from.load::<4>(8));
        to.store(12, from.load::<2>(12));
        to.store(14, [from.load::<1>(14)[0], from.load::<1>(15)[0]]);
        let (from, to) = (from.offset(16.into()).cast::<i64>(), to.cast::<i64>().offset(8.into()));
        to.store(0, from.load::<8>(0));
        to.store(8, from.load::<4>(8));
        to.store(12, from.load::<2>(12));
        to.cast::<f32>().store(28, from.cast().load::<4>(28));
    };
    let kernel = kernel("vectors", |gpu| {
        let (input, middle, output) = (gpu.input(), gpu.buffer(), gpu.buffer());
        for (part, cache) in (0..).zip(hints) {
            let start = (position(gpu) * hints.len() as u32 + part) * WORDS;
            let [input, middle, output] =
                [input, middle, output].map(|buffer| buffer.hinted(cache).offset(start));
            copy(input, middle);
            copy(middle, output);
        }
    });
    let data = Vec::from_iter(1..=2 * THREADS * hints.len() as u32 * WORDS);
    for queue in queues() {
        let input = queue.upload(&data).unwrap();
        let [middle, output] = [(); 2].map(|()| queue.allocate::<u32>(data.len()).unwrap());
        run(&queue, &kernel, 2, &[(&input).into(), (&middle).into(), (&output).into()]);
        expect(&queue, &output, data.iter().copied());
    }
}

#[test]
fn a_cast_pointer_sees_earlier_stores() {
    let kernel = kernel("aliases", |gpu| {
        let (data, zero) = (gpu.buffer::<i64>().offset(gpu.thread()), gpu.parameter::<u32>());
        data.store(0, [gpu.i64(1 << 32)]);
        data.cast::<u32>().offset(zero).store(0, [gpu.thread()]);
        data.store(0, [data.load::<1>(0)[0].plus(gpu.i64(1))]);
    });
    for queue in queues() {
        let data = queue.allocate::<i64>(THREADS as usize).unwrap();
        run(&queue, &kernel, 1, &[(&data).into(), 0u32.into()]);
        expect(&queue, &data, (0..THREADS).map(|thread| (1 << 32) + i64::from(thread) + 1));
    }
}

#[test]
fn addresses_pass_4_gib() {
    const FAR: u32 = 1 << 30;
    let kernel = kernel("far", |gpu| {
        let data = gpu.buffer::<u32>();
        data.offset(gpu.thread()).store(FAR, [gpu.thread()]);
        data.offset(gpu.thread() + FAR).store(THREADS, [gpu.thread() + THREADS]);
    });
    for queue in queues() {
        let info = queue.info();
        if info.is_processor || info.memory_bytes < 16 << 30 || info.max_buffer_bytes < 5 << 30 {
            eprintln!("skipped {}: it has no 4 GiB to spare", info.label());
            continue;
        }
        let mut found = [0; 2 * THREADS as usize];
        let data = queue.allocate::<u32>(FAR as usize + found.len()).unwrap();
        run(&queue, &kernel, 1, &[(&data).into()]);
        queue.read(&data, FAR as usize, &mut found).unwrap();
        assert_eq!(found, std::array::from_fn(|index| index as u32), "on {}", info.label());
    }
}

#[test]
fn shared_arrays_pass_values_round_a_block() {
    const ROUNDS: u32 = 3;
    let kernel = kernel("ring", |gpu| {
        let (output, rounds) = (gpu.buffer::<u32>(), gpu.parameter());
        let (words, pairs) = (gpu.shared::<u32>(THREADS + 1), gpu.shared::<i64>(2 * THREADS));
        let (thread, next) = (gpu.thread(), (gpu.thread() + 1) % THREADS);
        let held = [0, 1].map(|part| gpu.variable(position(gpu) * 2 + part));
        gpu.repeat(0.into(), rounds, 1, |_| {
            words.offset(thread).store(1, [held[0].get()]);
            pairs.offset(thread * 2).store(0, [gpu.i64(-1), held[1].get().widen()]);
            gpu.barrier();
            held[0].set(words.offset(next).load::<1>(1)[0]);
            held[1].set(pairs.cast::<u32>().offset(next * 4).load::<4>(0)[2]);
            gpu.barrier();
        });
        output.offset(position(gpu) * 2).store(0, held.map(|part| part.get()));
    });
    let source = |at: u32| at / THREADS * THREADS + (at + ROUNDS) % THREADS;
    for queue in queues() {
        let output = queue.allocate::<u32>(4 * THREADS as usize).unwrap();
        run(&queue, &kernel, 2, &[(&output).into(), ROUNDS.into()]);
        expect(&queue, &output, (0..2 * THREADS).flat_map(|at| [0, 1].map(|i| 2 * source(at) + i)));
    }
}

const CELLS: [u32; 8] = [0, 5, 1 << 31, u32::MAX, 0, 0, 0, 0];

/// Updates cells that start as [`CELLS`]. Gives a ticket.
fn contend<Space: Copy>(cells: Pointer<u32, Space>, thread: Val<u32>) -> [Val<u32>; 1] {
    let cell = |index: u32| cells.offset(index.into());
    cell(0).atomic_add(thread);
    cell(1).atomic_max(thread << 26);
    cell(2).atomic_or(thread);
    cell(3).atomic_and(thread | 0xff00);
    [cell(4).atomic_add(1.into())]
}

#[test]
fn atomics_lose_no_update() {
    let global = kernel("global_atomics", |gpu| {
        let seen = contend(gpu.buffer(), gpu.thread());
        gpu.buffer().offset(gpu.thread()).store(0, seen);
    });
    let shared = kernel("shared_atomics", |gpu| {
        let (outside, inside) = (gpu.buffer::<u32>(), gpu.shared::<u32>(8));
        let is_first = gpu.thread().equals(0.into());
        gpu.when(is_first, || inside.store(0, outside.load::<8>(0)));
        gpu.barrier();
        gpu.buffer().offset(gpu.thread()).store(0, contend(inside, gpu.thread()));
        gpu.barrier();
        gpu.when(is_first, || outside.store(0, inside.load::<8>(0)));
    });
    for queue in queues() {
        for kernel in [&global, &shared] {
            let cells = queue.upload(&CELLS).unwrap();
            let seen = queue.allocate::<u32>(THREADS as usize).unwrap();
            run(&queue, kernel, 1, &[(&cells).into(), (&seen).into()]);
            let (cells, mut tickets) = (download(&queue, &cells), download(&queue, &seen));
            tickets.sort_unstable();

            let (last, place) = (THREADS - 1, (kernel.name(), queue.info().label()));
            let totals = [(0..THREADS).sum(), last << 26, 1 << 31 | last, 0xff00, THREADS];
            assert_eq!(cells[..5], totals, "{place:?}");
            assert_eq!(tickets, Vec::from_iter(0..THREADS), "{place:?}");
        }
    }
}

#[test]
fn blocks_hand_a_message_down_a_chain() {
    const BLOCKS: u32 = 16;
    const STEP: i64 = 3 << 32 | 5;
    let kernel = kernel("chain", |gpu| {
        let (tickets, messages) = (gpu.buffer::<u32>(), gpu.buffer::<i64>());
        gpu.when(gpu.thread().equals(0.into()), || {
            // By ticket, so that the block waited for has already started.
            let slot = messages.offset(tickets.atomic_add(1.into()));
            let (message, tries_left) = (gpu.variable(gpu.i64(0)), gpu.variable(gpu.u32(1 << 26)));
            let is_missing = || {
                message.set(slot.peek(0));
                let half = U32Lanes::min(message.get().low(), message.get().high());
                half.equals(0.into()) & gpu.u32(0).less(tries_left.get())
            };
            gpu.repeat_while(is_missing, || tries_left.set(tries_left.get() - 1));
            slot.publish(1, message.get().plus(STEP.into()));
        });
    });
    for queue in queues() {
        let tickets = queue.allocate::<u32>(1).unwrap();
        let messages = queue.allocate::<i64>(BLOCKS as usize + 1).unwrap();
        queue.write(&messages, 0, &[STEP]).unwrap();
        run(&queue, &kernel, BLOCKS, &[(&tickets).into(), (&messages).into()]);
        expect(&queue, &messages, (0..=BLOCKS).map(|slot| STEP * i64::from(slot + 1)));
    }
}

#[test]
fn a_kernel_that_awaits_sees_all_of_its_predecessor() {
    const BLOCKS: u32 = 8;
    const COUNT: u32 = BLOCKS * THREADS;
    let kernel = kernel("reverse", |gpu| {
        let (from, to) = (gpu.buffer::<u32>(), gpu.buffer::<u32>());
        gpu.release_successor();
        gpu.await_predecessor();
        let [value] = from.offset(gpu.u32(COUNT - 1) - position(gpu)).load(0);
        to.offset(position(gpu)).store(0, [value + 1]);
    });
    for queue in queues() {
        let [a, b] = [(); 2].map(|()| queue.upload(&Vec::from_iter(0..COUNT)).unwrap());
        let there = launch(&queue, &kernel, BLOCKS, &[(&a).into(), (&b).into()]);
        let back = launch(&queue, &kernel, BLOCKS, &[(&b).into(), (&a).into()]);
        queue.run(vec![[there, back]; 10].as_flattened()).unwrap();
        expect(&queue, &a, 20..COUNT + 20);
    }
}

#[test]
fn counted_loops_stop_at_their_end() {
    const STEP: u32 = 3;
    let near = |base: u32| {
        (0..8).flat_map(move |start| (0..8).map(move |end| [start, end].map(|x| base + x)))
    };
    // The second half would wrap round if the loop stepped before it tested.
    let ranges = Vec::from_iter(near(0).chain(near(u32::MAX - 7)));
    let kernel = kernel("counted", |gpu| {
        let data = gpu.buffer::<u32>().offset(position(gpu) * 2);
        let [start, end] = data.load(0);
        let (sum, count) = (gpu.variable(gpu.u32(0)), gpu.variable(gpu.u32(0)));
        gpu.repeat(start, end, STEP, |index| {
            sum.set(sum.get() ^ index);
            gpu.repeat(0.into(), 5.into(), 2, |_| count.set(count.get() + 1));
        });
        data.store(0, [sum.get(), count.get()]);
    });
    let expected = |&[start, end]: &[u32; 2]| {
        let indices = (start..end).step_by(STEP as usize);
        indices.fold([0, 0], |[sum, count], index| [sum ^ index, count + 3])
    };
    for queue in queues() {
        let data = queue.upload(&ranges).unwrap();
        run(&queue, &kernel, 2, &[(&data).into()]);
        expect(&queue, &data, ranges.iter().map(expected));
    }
}

#[test]
fn branches_nest_in_loops() {
    let collatz = |gpu: Gpu, start: Val<u32>, counts: Val<bool>| {
        let [x, steps, peak] = [start, 0.into(), start].map(|initial| gpu.variable(initial));
        let is_running = || !x.get().equals(1.into());
        gpu.repeat_while(is_running, || {
            let old = x.get();
            gpu.either((old % 2).equals(0.into()), || x.set(old / 2), || x.set(old * 3 + 1));
            peak.set(U32Lanes::max(peak.get(), old));
            gpu.when(counts, || steps.set(steps.get() + 1));
        });
        [steps.get(), peak.get()]
    };
    let kernel = kernel("orbits", |gpu| {
        let [steps, _] = collatz(gpu, gpu.thread() + 1, true.into());
        let [none, peak] = collatz(gpu, gpu.thread() * 2 + 1, false.into());
        gpu.buffer().offset(gpu.thread() * 2).store(0, [steps + none, peak]);
    });
    let next = |&x: &u32| (x != 1).then_some(if x % 2 == 0 { x / 2 } else { 3 * x + 1 });
    let orbit = |start| std::iter::successors(Some(start), next);
    let expected = |t| [orbit(t + 1).count() as u32 - 1, orbit(2 * t + 1).max().unwrap()];
    for queue in queues() {
        let output = queue.allocate::<[u32; 2]>(THREADS as usize).unwrap();
        run(&queue, &kernel, 1, &[(&output).into()]);
        expect(&queue, &output, (0..THREADS).map(expected));
    }
}
