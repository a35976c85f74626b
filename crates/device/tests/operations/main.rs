//! Everything that a kernel can record, run on every GPU device here and checked on the host.

mod arithmetic;
mod constructs;

use std::fmt::Debug;

use bytemuck::Pod;
use residuum_device::{Arg, Buffer, Launch, Queue, testing};
use residuum_lanes::record::{Gpu, Kernel, Val};

const THREADS: u32 = 64;

fn queues() -> impl Iterator<Item = Queue> {
    testing::gpus().into_iter().map(|gpu| Queue::open(&gpu).unwrap())
}

fn kernel(name: &str, body: impl FnOnce(Gpu)) -> Kernel {
    Kernel::record(name, THREADS, 1, body)
}

/// A thread's number in the whole launch.
fn position(gpu: Gpu) -> Val<u32> {
    gpu.block() * THREADS + gpu.thread()
}

fn launch(queue: &Queue, kernel: &Kernel, blocks: u32, args: &[Arg]) -> Launch {
    Launch::new(&queue.compile(std::slice::from_ref(kernel)).unwrap()[0], blocks, args)
}

fn run(queue: &Queue, kernel: &Kernel, blocks: u32, args: &[Arg]) {
    queue.run(&[launch(queue, kernel, blocks, args)]).unwrap();
}

fn download<T: Pod>(queue: &Queue, buffer: &Buffer<T>) -> Vec<T> {
    let mut data = vec![T::zeroed(); buffer.len()];
    queue.read(buffer, 0, &mut data).unwrap();
    data
}

#[track_caller]
fn expect<T: Pod + PartialEq + Debug>(
    queue: &Queue,
    buffer: &Buffer<T>,
    expected: impl IntoIterator<Item = T>,
) {
    assert_eq!(download(queue, buffer), Vec::from_iter(expected), "on {}", queue.info().label());
}
