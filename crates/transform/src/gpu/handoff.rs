//! How the blocks of the fused column pass talk to each other and to the host.
//!
//! Blocks are numbered by a ticket, so that the one whose carries a block needs has always started.
//! A block publishes all its carries before it waits for any. Each half of a carry's word has the
//! parity of the step in its lowest bit, so a word that shows it twice is whole and fresh: there is
//! no flag and no fence.
//!
//! OpenCL does not promise that a started block goes on, so the wait is bounded. A block that gives
//! up says so, and the host does the step again with the kernels that never wait.

use residuum_lanes::record::{Global, Gpu, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

/// The control words: the next ticket, the greatest risk, and 64 bits that are set after a stall.
#[derive(Clone, Copy)]
pub(super) struct Control(pub Global<u32>);

impl Control {
    pub const WORDS: usize = 4;
    pub const RISK: u32 = 1;
    pub const STALLED: u32 = 2;

    /// The number of blocks that have started before this one, in all steps of the batch.
    pub fn take_ticket(self) -> Val<u32> {
        let ticket = Gpu.shared::<u32>(1);
        Gpu.when(Gpu.thread().equals(Gpu.u32(0)), || {
            ticket.store(0, [self.0.atomic_add(Gpu.u32(1))])
        });
        Gpu.barrier();
        ticket.load::<1>(0)[0]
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
        address.publish(0, low.widen() | high.widen().shift_left(Gpu.u32(32)));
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
