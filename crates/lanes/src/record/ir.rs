//! What a recording leaves behind, and the printers read.

use super::Cache;

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    U32,
    I64,
    F32,
    F64,
    /// A byte address in a buffer that nothing writes during the launch.
    Input,
    /// A byte address in a buffer.
    Buffer,
    /// A byte address in the block's shared memory.
    Shared,
}

impl Type {
    /// The size in a register, which for numbers is also the size in memory.
    pub fn bytes(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::U32 | Type::F32 | Type::Shared => 4,
            Type::I64 | Type::F64 | Type::Input | Type::Buffer => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }
}

/// A name for a value. Only [`Statement::Set`] ever changes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub ty: Type,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    /// An encoding, extended with zeros.
    Constant(Type, u64),
}

impl Operand {
    pub fn ty(self) -> Type {
        match self {
            Operand::Register(Register { ty, .. }) | Operand::Constant(ty, _) => ty,
        }
    }

    pub fn constant(self) -> Option<u64> {
        match self {
            Operand::Register(_) => None,
            Operand::Constant(_, bits) => Some(bits),
        }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Operand::Register(register)
    }
}

/// An operation with one result and no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Copy,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Neg,
    MulAdd,
    MulHigh,
    MulWide,
    MulWideSigned,
    Mul24,
    Mul24Wide,
    Min,
    Max,
    And,
    Or,
    Xor,
    Not,
    CountOnes,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// The first operand, shifted by the third and filled from the second.
    FunnelLeft,
    FunnelRight,
    LeadingZeros,
    Less,
    Equal,
    /// The first operand if the third holds, and otherwise the second.
    Select,
    Widen,
    Low,
    High,
    /// A low and a high half, as one number.
    Join,
    /// The operand's bits, as another type.
    Reinterpret,
    /// An address, plus an index times a size.
    Offset,
    Thread,
    Block,
    SharedBase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Max,
    Or,
    And,
}

/// An effect with no operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    Barrier,
    WarpBarrier,
    WidenBarrier,
    AwaitPredecessor,
    ReleaseSuccessor,
}

/// A place in memory: a constant number of bytes past an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Register,
    pub bytes: u64,
    pub cache: Cache,
}

/// What a link of a carry chain adds to its limb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term<T> {
    Limb(T),
    /// The low half of a product. A next link has its high half.
    Low(T, T),
    High(T, T),
}

impl<T> Term<T> {
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Term<U> {
        match self {
            Term::Limb(a) => Term::Limb(change(a)),
            Term::Low(a, b) => Term::Low(change(a), change(b)),
            Term::High(a, b) => Term::High(change(a), change(b)),
        }
    }
}

/// One place of a carry chain: `result` is `limb` plus `term` plus the carry from the last link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub result: Register,
    pub limb: Operand,
    pub term: Term<Operand>,
}

/// Loads and stores move one aligned vector of at most this many bytes.
pub const VECTOR_BYTES: u32 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    Compute {
        result: Register,
        op: Op,
        operands: Vec<Operand>,
    },
    /// A chain that subtracts has no products.
    Chain {
        subtracts: bool,
        links: Vec<Link>,
    },
    Set {
        variable: Register,
        value: Operand,
    },
    Load {
        results: Vec<Register>,
        place: Place,
    },
    Store {
        place: Place,
        values: Vec<Operand>,
    },
    Atomic {
        result: Option<Register>,
        op: Atomic,
        place: Place,
        value: Operand,
    },
    Peek {
        result: Register,
        place: Place,
    },
    Publish {
        place: Place,
        value: Operand,
    },
    Signal(Signal),
    If {
        condition: Operand,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Loop(Vec<Statement>),
    /// Leaves the innermost loop.
    BreakUnless(Operand),
}

/// The code of a kernel or of a snippet.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Routine {
    pub name: String,
    pub parameters: Vec<Register>,
    pub body: Vec<Statement>,
    pub results: Vec<Operand>,
    /// Every register's index is below this.
    pub registers: u32,
    pub uses_f64: bool,
}
