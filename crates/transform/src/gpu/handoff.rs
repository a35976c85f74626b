//! How the blocks of the fused column pass talk to each other and to the host.
//!
//! A block publishes all its carries before it waits for any, and waits only for the block before
//! it. Each half of a carry's word has the
//! parity of the step in its lowest bit, so a word that shows it twice is whole and fresh: there is
//! no flag and no fence.
//!
//! Cards start blocks in order and keep them running, but neither CUDA nor OpenCL promises it, so
//! the wait is bounded. A block that gives up says so, and the host does the batch again with the
//! kernels that never wait.

use residuum_lanes::record::{Global, Gpu, Shared, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

/// The control words: the next ticket, the greatest risk, and 64 bits that are set after a stall.
#[derive(Clone, Copy)]
pub(super) struct Control(pub Global<u32>);

impl Control {
    pub const WORDS: usize = 4;
    pub const RISK: u32 = 1;
    pub const STALLED: u32 = 2;

    /// Counts the block as started. The result stores the number of those before it, in all steps of
    /// the batch, for every thread to read after a barrier; doing that late hides the latency.
    pub fn take_ticket(self) -> impl FnOnce() -> Shared<u32> {
        let (ticket, first) = (Gpu.variable(Gpu.u32(0)), Gpu.thread().equals(Gpu.u32(0)));
        Gpu.when(first, || ticket.set(self.0.atomic_add(Gpu.u32(1))));
        move || {
            let shared = Gpu.shared(1);
            Gpu.when(first, || shared.store(0, [ticket.get()]));
            shared
        }
    }

    pub fn report_risk(self, risk: Val<u32>, floor: Val<u32>) {
        Gpu.when(floor.less(risk), || {
            self.0.offset(Self::RISK.into()).atomic_max(risk);
        });
    }

    fn stalled(self) -> Global<i64> {
        self.0.offset(Self::STALLED.into()).cast()
    }
}

/// One block's view of the carries between blocks. The host clears them before each batch.
pub(super) struct Mailbox {
    pub words: Global<i64>,
    pub control: Control,
    pub step: Val<u32>,
    /// The block's number within the step.
    pub number: Val<u32>,
    /// How often it looks for its carries before it gives up.
    pub patience: u32,
}

impl Mailbox {
    fn tag(&self) -> Val<u32> {
        (self.step + 1) & 1
    }

    /// Publishes a carry below 2^61 at `address`.
    pub fn send(&self, address: Global<i64>, carry: Val<i64>) {
        let [low, high] =
            [carry.low(), carry.shift_right(Gpu.u32(31)).low()].map(|half| half * 2 + self.tag());
        address.publish(0, Val::join(low, high));
    }

    /// Waits for the carries at `addresses`.
    pub fn receive(&self, addresses: &[Global<i64>]) -> Vec<Val<i64>> {
        let words: Vec<_> = addresses.iter().map(|address| Gpu.variable(address.peek(0))).collect();
        let (tries, tag) = (Gpu.variable(Gpu.u32(0)), self.tag());
        let missing = || {
            let halves =
                words.iter().map(|word| word.get()).flat_map(|word| [word.low(), word.high()]);
            let stale = halves.fold(Gpu.u32(0), |stale, half| stale | (half ^ tag));
            (stale & 1).equals(Gpu.u32(1)) & tries.get().less(self.patience.into())
        };
        Gpu.repeat_while(missing, || {
            words.iter().zip(addresses).for_each(|(word, address)| word.set(address.peek(0)));
            let hopeful = self.control.stalled().peek(0).equals(Gpu.i64(0));
            tries.set((tries.get() + 1).when(hopeful, self.patience.into()));
        });
        Gpu.when(tries.get().equals(self.patience.into()), || {
            self.control.stalled().publish(0, Gpu.i64(1))
        });
        let carry = |word: Val<i64>| {
            word.shift_right(Gpu.u32(33)).shift_left(Gpu.u32(31)) | (word.low() >> 1).widen()
        };
        words.iter().map(|word| carry(word.get())).collect()
    }
}
