//! Feeding and waiting, against a pretended card that can hang or crash.

use std::ptr::NonNull;

use parking_lot::Mutex;
use residuum_lanes::record::Kernel;

use super::*;
use crate::backend::{Context, Keep, Object, Timer};
use crate::open_gpu::Resource;
use crate::testing::cards;
use crate::{GpuInfo, Launch, Queue, Region, program};

/// A card that finishes work only when asked about it, so that the host is always ahead.
#[derive(Default)]
struct State {
    enqueued: usize,
    done: usize,
    /// The commands still to run each time that the host looked.
    backlogs: Vec<usize>,
    hangs: bool,
    /// The looks that find it busy.
    busy_looks: u32,
    crashes: bool,
    freed: usize,
    /// Whether its driver spins in a transfer, and the commands that it has spun through.
    spins: bool,
    spun: usize,
}

#[derive(Clone, Default)]
struct Card(Arc<Mutex<State>>);

struct Allocation(Card);

impl Drop for Allocation {
    fn drop(&mut self) {
        self.0.0.lock().freed += 1;
    }
}

impl Card {
    fn enqueue(&self) -> Result<(), Fault> {
        self.0.lock().enqueued += 1;
        Ok(())
    }

    fn transfer(&self) -> Result<(), Fault> {
        let mut state = self.0.lock();
        state.spun += state.enqueued - state.done;
        state.enqueued += 1;
        Ok(())
    }
}

impl Context for Card {
    fn free_bytes(&self) -> Result<u64, Fault> {
        unreachable!()
    }
    fn allocate(&self, _: usize) -> Result<Object, Fault> {
        Ok(Box::new(Allocation(self.clone())))
    }
    fn stream(&self, _: bool) -> Result<Box<dyn Stream>, Fault> {
        Ok(Box::new(self.clone()))
    }
    fn language(&self) -> &'static str {
        "txt"
    }
    fn options(&self, _: &Kernel) -> String {
        String::new()
    }
    fn print(&self, _: &Kernel) -> String {
        String::new()
    }
    fn build(&self, _: &Kernel, _: &str, _: Option<Keep>) -> Result<Object, Fault> {
        Ok(Box::new(()))
    }
    fn load(&self, _: &Kernel, _: &[u8]) -> Result<Object, Fault> {
        unreachable!()
    }
}

impl Stream for Card {
    fn pin(&mut self, bytes: usize) -> Result<(Object, NonNull<u8>), Fault> {
        let mut memory = vec![0u8; bytes];
        let start = NonNull::new(memory.as_mut_ptr()).unwrap();
        Ok((Box::new(memory), start))
    }
    fn spins_in_transfers(&self) -> bool {
        self.0.lock().spins
    }
    unsafe fn write(&mut self, _: &Resource, _: Region, _: NonNull<u8>) -> Result<(), Fault> {
        self.transfer()
    }
    unsafe fn read(&mut self, _: &Resource, _: Region, _: NonNull<u8>) -> Result<(), Fault> {
        self.transfer()
    }
    fn copy(&mut self, _: (&Resource, Region), _: (&Resource, Region)) -> Result<(), Fault> {
        self.enqueue()
    }
    fn clear(&mut self, _: &Resource, _: usize) -> Result<(), Fault> {
        self.enqueue()
    }
    fn launch(&mut self, _: &Launch) -> Result<(), Fault> {
        self.enqueue()
    }
    fn launch_timed(&mut self, _: &Launch) -> Result<Box<dyn Timer>, Fault> {
        unreachable!()
    }
    fn flush(&mut self) -> Result<(), Fault> {
        Ok(())
    }
    fn mark(&mut self) -> Result<Arc<dyn Marker>, Fault> {
        Ok(Arc::new((self.clone(), self.0.lock().enqueued)))
    }
    fn follow(&mut self, _: &dyn Marker) -> Result<(), Fault> {
        unreachable!()
    }
}

impl Marker for (Card, usize) {
    fn is_reached(&self) -> Result<bool, Fault> {
        let mut state = self.0.0.lock();
        if state.crashes {
            return Err(Fault::Driver("illegal address".to_owned()));
        }
        state.busy_looks = state.busy_looks.saturating_sub(1);
        if !state.hangs && state.busy_looks == 0 {
            state.done = self.1;
            let backlog = state.enqueued - state.done;
            state.backlogs.push(backlog);
        }
        Ok(state.done >= self.1)
    }
}

/// A queue on a new card, and a launch for it.
fn open() -> (Card, Queue, Launch) {
    open_for(Duration::from_millis(5))
}

fn open_for(deadline: Duration) -> (Card, Queue, Launch) {
    let (identifier, name) = ("cuda-pretended".to_owned(), "Pretended".to_owned());
    let info = GpuInfo { index: 3, identifier, name, compute_units: 1, ..cards::data_centre() };
    let card = Card::default();
    let device = OpenGpu::new(info, "pretended", Box::new(card.clone()), deadline);
    let programs = program::compile_all(device, &[Kernel::record("idle", 1, 1, |_| ())], None);
    (card, Queue::on(device).unwrap(), Launch::new(&programs.unwrap()[0], 1, &[]))
}

#[test]
fn a_card_that_proves_slow_gets_short_launches() {
    let (card, queue, launch) = open_for(Duration::from_secs(60));
    let launches = [Launch::new(&launch.0.program, 40, &[])];
    for (busy_looks, is_cut) in [(0, false), (100, true)] {
        card.0.lock().busy_looks = busy_looks;
        queue.run(&launches).and_then(|()| queue.finish()).unwrap();
        // A hundred naps, each an eighth of the wait so far or 2 ms, come to over 80 ms.
        assert_eq!(queue.launch_blocks(40) <= 4, is_cut);
    }
}

#[test]
fn feeding_neither_fills_the_driver_nor_starves_the_card() {
    for length in [1, 63, 64, 127, 128, 129, 5000] {
        let (card, queue, launch) = open();
        let launches = vec![launch; length];
        let sequence = queue.prepare(&launches).unwrap();
        while card.0.lock().enqueued < 4000 {
            queue.run(&launches).unwrap();
            queue.replay(&sequence).unwrap();
        }
        let backlogs = mem::take(&mut card.0.lock().backlogs);
        assert!(backlogs.len() >= 10);
        assert!(backlogs.iter().all(|backlog| (190..512).contains(backlog)), "{backlogs:?}");
        queue.finish().unwrap();
        let state = card.0.lock();
        assert_eq!(state.done, state.enqueued);
    }
}

#[test]
fn a_driver_that_spins_in_transfers_gets_them_only_when_idle() {
    for spins in [false, true] {
        let (card, queue, launch) = open();
        card.0.lock().spins = spins;
        let (buffer, launches) = (queue.allocate::<u8>(1).unwrap(), vec![launch; 100]);
        queue.run(&launches).unwrap();
        queue.write(&buffer, 0, &[0]).unwrap();
        queue.run(&launches).unwrap();
        queue.read(&buffer, 0, &mut [0]).unwrap();
        assert_eq!(card.0.lock().spun == 0, spins);
    }
}

#[test]
fn a_steady_backlog_takes_few_looks_and_never_runs_out() {
    let batch = Duration::from_millis(6);
    let (mut now, mut last_wait, mut looks) = (Duration::ZERO, Duration::ZERO, 0);
    for done in (1..=100).map(|count| count * batch) {
        let start = now;
        while now < done {
            now += nap(now - start, Some(last_wait));
            looks += 1;
        }
        last_wait = now - start;
        assert!(now < done + batch);
    }
    assert!(looks < 350, "{looks}");
}

#[test]
fn nothing_is_freed_during_work() {
    let (card, queue, launch) = open();
    let idle = queue.allocate::<u8>(1).unwrap();
    let busy = queue.allocate::<u8>(1).unwrap();
    queue.run(&[launch]).unwrap();
    drop((idle, busy));
    assert_eq!(card.0.lock().freed, 0);
    drop(queue);
    assert_eq!(card.0.lock().freed, 2);
}

#[test]
fn room_made_for_a_buffer_is_free_though_another_queue_is_busy() {
    let (card, busy, launch) = open();
    let idle = Queue::on(launch.0.program.0.function.device).unwrap();
    let old = idle.allocate::<u8>(1).unwrap();
    idle.finish().unwrap();
    busy.run(&[launch]).unwrap();
    drop(old);
    let _new = idle.allocate::<u8>(1).unwrap();
    assert_eq!(card.0.lock().freed, 1);
}

#[test]
fn a_hung_card_is_given_up_and_left_alone() {
    let (card, queue, launch) = open();
    let buffer = queue.allocate::<u8>(1).unwrap();
    card.0.lock().hangs = true;
    let error = queue.run(&vec![launch.clone(); 1000]).unwrap_err();
    assert!(matches!(&error, Error::Unresponsive { device, .. } if device == "cuda:3 (Pretended)"));

    // Even if it comes back, it is not trusted again.
    card.0.lock().hangs = false;
    let enqueued = card.0.lock().enqueued;
    for later in [queue.run(&[launch]), queue.read(&buffer, 0, &mut [0]), queue.finish()] {
        assert_eq!(later.unwrap_err(), error);
    }
    drop((buffer, queue));
    let state = card.0.lock();
    assert_eq!((state.enqueued, state.freed), (enqueued, 0));
}

#[test]
fn a_crash_is_reported_with_the_device() {
    let (card, queue, launch) = open();
    queue.run(&[launch]).unwrap();
    card.0.lock().crashes = true;
    assert_eq!(
        queue.finish().unwrap_err().to_string(),
        "cuda:3 (Pretended) failed: illegal address"
    );
}
