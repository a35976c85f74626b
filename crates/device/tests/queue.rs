//! Queues, on every device of this machine.

mod common;

use std::thread;
use std::time::Duration;

use bytemuck::Pod;
use common::{THREADS, affine};
use residuum_device::Classify;
use residuum_device::{
    Buffer, Device, Error, Fp64, GpuInfo, Launch, Queue, Region, Selector, testing,
};
use residuum_lanes::record::Kernel;

fn queues() -> impl Iterator<Item = Queue> {
    testing::gpus().into_iter().map(|gpu| Queue::open(&gpu).unwrap())
}

fn download<T: Pod>(queue: &Queue, buffer: &Buffer<T>) -> Vec<T> {
    let mut data = vec![T::zeroed(); buffer.len()];
    queue.read(buffer, 0, &mut data).unwrap();
    data
}

#[test]
fn transfers_longer_than_the_staging_ring_keep_their_order() {
    let data: Vec<u32> = (0..5_000_003u32).map(|i| i.wrapping_mul(0x9e37_79b9)).collect();
    for queue in queues() {
        let (first, second) = (queue.upload(&data).unwrap(), queue.allocate(data.len()).unwrap());
        queue.write(&first, 77, &data[..3_000_000]).unwrap();
        queue.copy(&second, &first).unwrap();
        queue.clear(&first).unwrap();

        let mut expected = data.clone();
        expected.copy_within(..3_000_000, 77);
        let mut tail = vec![0; data.len() - 5];
        queue.read(&second, 5, &mut tail).unwrap();
        assert!(tail == expected[5..]);
        assert!(download(&queue, &first) == vec![0; data.len()]);
    }
}

#[test]
fn regions_move_their_runs_and_nothing_else() {
    // Runs that share a slot of the staging ring, and runs that are longer than one.
    for (run, runs) in [(3, 5), (70_000, 20), (600_000, 2)] {
        let source = Region { start: 2, run, runs, pitch: run + 7 };
        let target = Region { start: run + 5, run, runs, pitch: run + 3 };
        let data: Vec<u32> = (1..=source.len() as u32).collect();
        let mut expected = vec![0; (runs + 1) * target.pitch];
        for (row, values) in expected[target.start..].chunks_mut(target.pitch).zip(data.chunks(run))
        {
            row[..run].copy_from_slice(values);
        }
        for queue in queues() {
            let first = queue.allocate(runs * source.pitch).unwrap();
            let second = queue.allocate(expected.len()).unwrap();
            queue.write_regions(&first, [(source, &data[..])]).unwrap();
            queue.copy_region((&second, target), (&first, source)).unwrap();
            let (mut found, mut all) = (vec![0; data.len()], vec![1; expected.len()]);
            let parts = [(target, &mut found[..]), ((0..second.len()).into(), &mut all[..])];
            queue.read_regions(&second, parts).unwrap();
            assert!(found == data && all == expected);
        }
    }
}

#[test]
fn a_queue_follows_and_copies_from_those_that_it_is_connected_to() {
    for (queue, context) in
        queues().flat_map(|queue| [0, 1].map(|at| (Queue::open(queue.info()).unwrap(), at)))
    {
        let other = Queue::open(&GpuInfo { context, ..queue.info().clone() }).unwrap();
        let program = &other.compile(&[affine(1)]).unwrap()[0];
        let [to, from] = [&queue, &other].map(|on| on.allocate::<u32>(THREADS as usize).unwrap());
        other.run(&vec![Launch::new(program, 1, &[(&from).into(), 1u32.into()]); 300]).unwrap();
        if queue.connect(&other) {
            queue.follow(&other).unwrap();
            queue.copy(&to, &from).unwrap();
            assert_eq!(download(&queue, &to), [300; THREADS as usize]);
        } else {
            assert_eq!(context, 1);
            for result in [queue.follow(&other), queue.copy(&to, &from)] {
                assert!(matches!(result, Err(Error::InvalidRequest { .. })), "{result:?}");
            }
        }
    }
}

#[test]
fn joined_devices_get_a_context_and_a_share_of_memory_each() {
    for gpu in testing::gpus() {
        let (one, label) = (Device::Gpu(gpu.clone()), gpu.label());
        let joined = Device::joined(vec![one.clone(), one.clone()]).unwrap().unwrap();
        assert_eq!(joined.label(), format!("{label},{label}"));
        assert_eq!(joined.memory_bytes(), gpu.memory_bytes / 2);
        let second = GpuInfo { context: 1, ..gpu.clone() };
        assert!(matches!(joined, Device::Gpu(both) if both.members() == [gpu, second]));
        assert!(Device::joined(vec![one, Device::cpu(None)]).unwrap_err().is_bad_request());
    }
}

#[test]
fn new_buffers_of_any_length_are_zero() {
    for queue in queues() {
        for len in [0, 1, 6, 16, 1001] {
            drop(queue.upload(&vec![0xff_u8; len]).unwrap());
            assert_eq!(download(&queue, &queue.allocate::<u8>(len).unwrap()), vec![0; len]);
        }
    }
}

#[test]
fn launches_run_in_order_however_they_are_enqueued() {
    for queue in queues() {
        let programs = queue.compile(&[affine(3), affine(5)]).unwrap();
        let start: Vec<u32> = (0..2 * THREADS).collect();
        let buffer = queue.upload(&start).unwrap();
        let launch =
            |i: u32| Launch::new(&programs[i as usize % 2], 2, &[(&buffer).into(), i.into()]);
        let launches: Vec<_> = (0..300).map(launch).collect();

        let sequence = queue.prepare(&launches).unwrap();
        queue.run(&launches).unwrap();
        queue.replay(&sequence).unwrap();
        let times = queue.time(&launches).unwrap();
        queue.replay(&sequence).unwrap();
        drop((sequence, launches, programs));

        let step = |x: u32, i: u32| x.wrapping_mul(3 + i % 2 * 2).wrapping_add(i % 300);
        let expected: Vec<_> = start.iter().map(|&x| (0..4 * 300).fold(x, step)).collect();
        assert_eq!(download(&queue, &buffer), expected);
        assert_eq!(times.len(), 300);
        assert!(times.iter().sum::<Duration>() > Duration::ZERO);
    }
}

#[test]
fn wide_arguments_arrive() {
    let kernel = Kernel::record("keep", 1, 1, |gpu| {
        let (_padding, integer, float) = (gpu.parameter::<u32>(), gpu.parameter(), gpu.parameter());
        gpu.buffer::<i64>().store(0, [integer]);
        gpu.buffer::<f64>().store(0, [float]);
    });
    for queue in queues().filter(|queue| queue.info().fp64 != Fp64::Absent) {
        let program = &queue.compile(std::slice::from_ref(&kernel)).unwrap()[0];
        let (integer, float) =
            (queue.allocate::<i64>(1).unwrap(), queue.allocate::<f64>(1).unwrap());
        let args =
            [1u32.into(), (-5i64 << 40).into(), 0.1.into(), (&integer).into(), (&float).into()];
        queue.run(&[Launch::new(program, 1, &args)]).unwrap();
        assert_eq!(download(&queue, &integer), [-5 << 40]);
        assert_eq!(download(&queue, &float), [0.1]);
    }
}

#[test]
fn a_block_can_have_all_the_shared_memory() {
    for queue in queues() {
        let words = queue.info().shared_bytes / 4;
        let reverse = |words| {
            Kernel::record("reverse_block", THREADS, 1, |gpu| {
                let (data, shared) = (gpu.buffer::<u32>(), gpu.shared::<u32>(words));
                shared.offset(gpu.thread()).store(words - THREADS, [gpu.thread()]);
                gpu.barrier();
                let value = shared.offset(gpu.thread() ^ (THREADS - 1)).load::<1>(words - THREADS);
                data.offset(gpu.thread()).store(0, value);
            })
        };
        assert!(matches!(queue.compile(&[reverse(words + 4)]), Err(Error::Unsupported { .. })));

        let program = &queue.compile(&[reverse(words)]).unwrap()[0];
        let buffer = queue.allocate::<u32>(THREADS as usize).unwrap();
        queue.run(&[Launch::new(program, 1, &[(&buffer).into()])]).unwrap();
        assert!(download(&queue, &buffer).into_iter().eq((0..THREADS).rev()));
    }
}

#[test]
fn queues_on_several_threads_share_a_program() {
    for queue in queues() {
        let program = &queue.compile(&[affine(1)]).unwrap()[0];
        let count_by = |addend: u32| {
            let queue = Queue::open(queue.info()).unwrap();
            let buffer = queue.allocate::<u32>(THREADS as usize).unwrap();
            let launch = Launch::new(program, 1, &[(&buffer).into(), addend.into()]);
            queue.run(&vec![launch; 500]).unwrap();
            assert_eq!(download(&queue, &buffer), [500 * addend; THREADS as usize]);
        };
        thread::scope(|scope| {
            for addend in 1..4 {
                scope.spawn(move || count_by(addend));
            }
        });
    }
}

#[test]
fn bad_requests_are_refused_and_leave_the_queue_usable() {
    for queue in queues() {
        let program = &queue.compile(&[affine(3)]).unwrap()[0];
        let buffer = queue.upload(&[7u32; THREADS as usize]).unwrap();
        let short = queue.allocate::<u32>(3).unwrap();
        let good = Launch::new(program, 1, &[(&buffer).into(), 1u32.into()]);
        for result in [
            queue.write(&short, 2, &[1, 2]),
            queue.read(&short, usize::MAX, &mut [0]),
            queue.write_regions(
                &short,
                [(Region { start: 0, run: 1, runs: 2, pitch: 3 }, &[1, 2][..])],
            ),
            queue.write_regions(&short, [((0..1).into(), &[1, 2][..])]),
            queue.copy(&buffer, &short),
            queue.copy(&short, &buffer),
            queue.run(&[good, Launch::new(program, 1, &[(&buffer).into()])]),
            queue.run(&[Launch::new(program, 1, &[(&buffer).into(), 1i64.into()])]),
            queue.run(&[Launch::new(program, 0, &[(&buffer).into(), 1u32.into()])]),
        ] {
            assert!(matches!(result, Err(Error::InvalidRequest { .. })), "{result:?}");
        }
        for len in [queue.info().memory_bytes as usize, usize::MAX] {
            let error = queue.allocate::<u64>(len).unwrap_err();
            assert!(matches!(error, Error::OutOfMemory { .. }));
            assert!(error.to_string().contains(&queue.info().to_string()));
        }
        assert_eq!(download(&queue, &buffer), [7; THREADS as usize]);
    }
}

#[test]
fn every_device_is_found_by_label_and_by_identifier() {
    for gpu in testing::gpus() {
        for name in [gpu.label(), gpu.identifier.clone(), gpu.identifier.to_uppercase()] {
            let found = name.parse::<Selector>().unwrap().resolve(None);
            assert_eq!(found, Ok(Some(Device::Gpu(gpu.clone()))));
        }
        let error = Selector::Index(gpu.api, 999).resolve(None).unwrap_err();
        assert!(error.to_string().contains(&gpu.to_string()), "{error}");
        let gone = GpuInfo { identifier: "gone".to_owned(), ..gpu };
        assert!(matches!(Queue::open(&gone), Err(Error::NotFound { .. })));
    }
}
