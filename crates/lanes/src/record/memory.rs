//! Pointers to global and shared memory.

use std::marker::PhantomData;

use super::builder::{self, Builder, Handle};
use super::ir::{Atomic, Op, Place, Statement, Type, VECTOR_BYTES};
use super::{Element, Gpu, Val};

/// How an access to global memory should use the caches. Targets without the hint ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cache {
    /// No hint.
    #[default]
    Normal,
    /// Leaves L1 to other data (`L1::no_allocate` from `sm_70`, and before that `.cg`).
    SkipL1,
}

/// Marks a [`Pointer`] to the device's memory.
#[derive(Clone, Copy, Debug)]
pub enum InGlobal {}

/// Marks a [`Pointer`] to a block's memory.
#[derive(Clone, Copy, Debug)]
pub enum InShared {}

/// A pointer to the device's memory.
pub type Global<T> = Pointer<T, InGlobal>;

/// A pointer to a block's memory.
pub type Shared<T> = Pointer<T, InShared>;

/// One address for each thread: a [`Global`] or a [`Shared`]. Nothing checks its bounds.
#[derive(Clone, Copy, Debug)]
pub struct Pointer<T, Space> {
    base: Handle,
    /// Constant offsets gather here, and end in the immediate of each access.
    bytes: u64,
    cache: Cache,
    target: PhantomData<(T, Space)>,
}

impl Gpu {
    /// Declares the next parameter as a buffer that nothing writes while the kernel runs.
    pub fn input<T: Element>(self) -> Global<T> {
        Pointer::new(self.declare(Type::Input), 0)
    }

    /// Declares the next parameter as a buffer to read and write. Two such may be the same.
    pub fn buffer<T: Element>(self) -> Global<T> {
        Pointer::new(self.declare(Type::Buffer), 0)
    }

    /// A new array of `len` elements for each block, aligned to 16 bytes and not initialised.
    #[inline(never)]
    pub fn shared<T: Element>(self, len: u32) -> Shared<T> {
        let start = builder::with(|builder| {
            let needs = builder.kernel_only("shared memory");
            let start = u64::from(needs.shared_bytes);
            // Even an empty array takes room, so that the printers always have a block to point at.
            let end = (start + bytes_of::<T>(len.max(1))).next_multiple_of(VECTOR_BYTES.into());
            needs.shared_bytes = end.try_into().expect("shared memory is limited to 4 GiB");
            start
        });
        Pointer::new(builder::compute(Type::Shared, Op::SharedBase, &[]), start)
    }
}

fn bytes_of<T: Element>(count: u32) -> u64 {
    u64::from(count) * u64::from(T::TYPE.bytes())
}

impl<T: Element, Space: Copy> Pointer<T, Space> {
    fn new(base: Handle, bytes: u64) -> Self {
        Pointer { base, bytes, cache: Cache::Normal, target: PhantomData }
    }

    /// The pointer `index` elements further on. The index is unsigned: it cannot step back.
    #[inline(never)]
    pub fn offset(self, index: Val<u32>) -> Self {
        if let Some(index) = index.constant() {
            return Pointer { bytes: self.bytes + bytes_of::<T>(index), ..self };
        }
        let operands = [self.base, index.handle(), Val::from(T::TYPE.bytes()).handle()];
        Pointer { base: builder::compute(self.base.ty(), Op::Offset, &operands), ..self }
    }

    /// This address, as a pointer to another type.
    pub fn cast<U: Element>(self) -> Pointer<U, Space> {
        Pointer { base: self.base, bytes: self.bytes, cache: self.cache, target: PhantomData }
    }

    /// Reads `N` (1, 2, 4 or 8) elements from `at` elements on.
    ///
    /// The address must be a multiple of the total size, or of 16 bytes.
    #[inline(never)]
    pub fn load<const N: usize>(self, at: u32) -> [Val<T>; N] {
        builder::with(|builder| {
            let results: [_; N] = std::array::from_fn(|_| builder.fresh(T::TYPE));
            for (place, results) in Self::vectors(self.place(builder, at), &results) {
                builder.push(Statement::Load { results, place });
            }
            results.map(|result| Val::new(builder.handle(result)))
        })
    }

    /// Writes `N` elements from `at` elements on, aligned as for [`load`](Self::load).
    #[inline(never)]
    pub fn store<const N: usize>(self, at: u32, values: [Val<T>; N]) {
        builder::with(|builder| {
            let values = values.map(|value| builder.operand(value.handle()));
            for (place, values) in Self::vectors(self.writable_place(builder, at), &values) {
                builder.push(Statement::Store { place, values });
            }
        });
    }

    /// Splits an access into vectors that one instruction can move.
    fn vectors<I: Clone, const N: usize>(
        start: Place,
        items: &[I; N],
    ) -> impl Iterator<Item = (Place, Vec<I>)> {
        const { assert!(matches!(N, 1 | 2 | 4 | 8), "an access has 1, 2, 4 or 8 elements") };
        let offsets = (start.bytes..).step_by(VECTOR_BYTES as usize);
        let vectors = items.chunks((VECTOR_BYTES / T::TYPE.bytes()) as usize);
        offsets.zip(vectors).map(move |(bytes, items)| (Place { bytes, ..start }, items.to_vec()))
    }

    fn place(self, builder: &Builder, at: u32) -> Place {
        let bytes = self.bytes + bytes_of::<T>(at);
        Place { base: builder.register(self.base), bytes, cache: self.cache }
    }

    fn writable_place(self, builder: &Builder, at: u32) -> Place {
        assert!(self.base.ty() != Type::Input, "a Gpu::input is read-only; declare a Gpu::buffer");
        self.place(builder, at)
    }
}

impl<T: Element> Global<T> {
    /// This pointer, with a cache hint for its loads and stores.
    pub fn hinted(self, cache: Cache) -> Self {
        Pointer { cache, ..self }
    }
}

/// Atomic operations at the pointer. Each gives the old value, and orders no other access.
impl<Space: Copy> Pointer<u32, Space> {
    /// Adds `value`, wrapping.
    pub fn atomic_add(self, value: Val<u32>) -> Val<u32> {
        self.atomic(Atomic::Add, value)
    }

    /// Raises the element to at least `value`.
    pub fn atomic_max(self, value: Val<u32>) -> Val<u32> {
        self.atomic(Atomic::Max, value)
    }

    /// Sets the bits that `value` has.
    pub fn atomic_or(self, value: Val<u32>) -> Val<u32> {
        self.atomic(Atomic::Or, value)
    }

    /// Clears the bits that `value` lacks.
    pub fn atomic_and(self, value: Val<u32>) -> Val<u32> {
        self.atomic(Atomic::And, value)
    }

    #[inline(never)]
    fn atomic(self, op: Atomic, value: Val<u32>) -> Val<u32> {
        builder::with(|builder| {
            let (place, value) = (self.writable_place(builder, 0), builder.operand(value.handle()));
            let result = builder.fresh(Type::U32);
            builder.push(Statement::Atomic { result: Some(result), op, place, value });
            Val::new(builder.handle(result))
        })
    }
}

/// Messages between running blocks. They order no other access, and only each 32-bit half is
/// indivisible: a reader may see one half new and the other old.
impl Global<i64> {
    /// Writes `value`, `at` elements on, where the whole device will see it.
    pub fn publish(self, at: u32, value: Val<i64>) {
        builder::with(|builder| {
            let (place, value) =
                (self.writable_place(builder, at), builder.operand(value.handle()));
            builder.push(Statement::Publish { place, value });
        });
    }

    /// Reads what any block has published `at` elements on. Never removed or merged. Under portable
    /// OpenCL a thread's first looks may give an older value.
    pub fn peek(self, at: u32) -> Val<i64> {
        builder::with(|builder| {
            let result = builder.fresh(Type::I64);
            builder.push(Statement::Peek { result, place: self.writable_place(builder, at) });
            Val::new(builder.handle(result))
        })
    }
}
