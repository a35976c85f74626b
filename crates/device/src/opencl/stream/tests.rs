//! The way of feeding NVIDIA's driver, on whichever OpenCL device is here.

use residuum_lanes::record::Kernel;

use super::*;
use crate::{Api, Queue, testing};

#[test]
fn launches_without_events_are_covered_by_one_marker() {
    let kernel = Kernel::record("add", 1, 1, |gpu| {
        let (total, addend) = (gpu.buffer::<u32>(), gpu.parameter::<u32>());
        total.store(0, [total.load::<1>(0)[0] + addend]);
    });
    for gpu in testing::gpus().iter().filter(|gpu| gpu.api == Api::OpenCl) {
        let queue = Queue::open(gpu).unwrap();
        let total = queue.allocate::<u32>(1).unwrap();
        let program = &queue.compile(std::slice::from_ref(&kernel)).unwrap()[0];
        let [one, thousand] =
            [1_u32, 1000].map(|addend| Launch::new(program, 1, &[(&total).into(), addend.into()]));

        let context: &dyn Any = total.memory.device.context.as_ref();
        let context = context.downcast_ref::<super::super::Context>().unwrap().context.clone();
        let mut stream = OpenClStream::new(context, false, true).unwrap();
        for launch in [&one, &one, &thousand, &one, &thousand, &thousand] {
            stream.launch(launch).unwrap();
        }
        assert!(stream.unmarked.is_empty());
        let marker = stream.mark().unwrap();
        while !marker.is_reached().unwrap() {
            std::thread::sleep(Duration::from_millis(1));
        }
        let mut found = [0];
        queue.read(&total, 0, &mut found).unwrap();
        assert_eq!(found, [3003]);
    }
}
