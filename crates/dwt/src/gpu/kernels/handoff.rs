//! How the blocks of the fused column pass talk to each other and to the host.
//!
//! A block publishes all its carries before it waits for any, and waits only for the block before
//! it. A carry's word has the parity of the step in its lowest bit and in its highest, so a word that
//! shows it in both halves is whole and fresh: there is no flag and no fence.
//!
//! Cards start blocks in order and keep them running, but neither CUDA nor OpenCL promises it, so
//! the wait is bounded. A block that gives up says so, and the host runs the list again with the
//! kernels that never wait.

use residuum_lanes::record::{Global, Gpu, Shared, Val};
use residuum_lanes::{I64Lanes, Lanes, Number};

/// The control words: the next ticket, the greatest round-off, and 64 bits that are set after a stall.
#[derive(Clone, Copy)]
pub struct Control(pub Global<u32>);

impl Control {
    pub const WORDS: usize = 4;
    pub const ROUNDOFF: u32 = 1;
    pub const STALLED: u32 = 2;

    /// Counts the block as started, among the `blocks` of each step. The result stores the step's
    /// number for every thread to read after a barrier; doing that late hides the latency.
    pub fn take_ticket(self, blocks: u32) -> impl FnOnce() -> Shared<u32> {
        let (ticket, first) = (Gpu.variable(Gpu.u32(0)), Gpu.thread().equals(Gpu.u32(0)));
        Gpu.when(first, || ticket.set(self.0.atomic_add(Gpu.u32(1))));
        move || {
            let shared = Gpu.shared(1);
            Gpu.when(first, || shared.store(0, [ticket.get() / blocks]));
            shared
        }
    }

    pub fn report_roundoff(self, roundoff: Val<u32>, floor: Val<u32>) {
        Gpu.when(floor.less(roundoff), || {
            self.0.offset(Self::ROUNDOFF.into()).atomic_max(roundoff);
        });
    }

    fn stalled(self) -> Global<i64> {
        self.0.offset(Self::STALLED.into()).cast()
    }
}

/// One block's view of the carries between blocks. The host clears them before each list.
pub struct Mailbox {
    pub words: Global<i64>,
    pub control: Control,
    pub step: Val<u32>,
    /// The block's number within the step.
    pub number: Val<u32>,
    /// How often the block looks for its carries before it gives up.
    pub spin_limit: u32,
}

impl Mailbox {
    /// The two bits of a word that is fresh.
    fn tag(&self) -> Val<i64> {
        let parity = (self.step + 1) & 1;
        Val::join(parity, parity << 31)
    }

    /// Publishes a carry below 2^61 at `address`.
    pub fn send(&self, address: Global<i64>, carry: Val<i64>) {
        address.publish(0, carry.shift_left(Gpu.u32(1)) & Gpu.i64(i64::MAX) | self.tag());
    }

    /// Waits for the carries at `addresses`.
    pub fn receive(&self, addresses: &[Global<i64>]) -> Vec<Val<i64>> {
        let words: Vec<_> = addresses.iter().map(|address| Gpu.variable(address.peek(0))).collect();
        let (tries, tag) = (Gpu.variable(Gpu.u32(0)), self.tag());
        let missing = || {
            let stale = words.iter().fold(Gpu.i64(0), |stale, word| stale | (word.get() ^ tag));
            (stale.low() & 1 | stale.high() >> 31).equals(Gpu.u32(1))
                & tries.get().less(self.spin_limit.into())
        };
        Gpu.repeat_while(missing, || {
            words.iter().zip(addresses).for_each(|(word, address)| word.set(address.peek(0)));
            let none_stalled = self.control.stalled().peek(0).equals(Gpu.i64(0));
            tries.set((tries.get() + 1).when(none_stalled, self.spin_limit.into()));
        });
        Gpu.when(tries.get().equals(self.spin_limit.into()), || {
            self.control.stalled().publish(0, Gpu.i64(1))
        });
        let carry = |word: Val<i64>| word.shift_left(Gpu.u32(1)).shift_right(Gpu.u32(2));
        words.iter().map(|word| carry(word.get())).collect()
    }
}
