//! OpenCL C 1.2.
//!
//! Integers are all unsigned, so that they wrap, and addresses are pointers to bytes.

use std::fmt::{self, Display};

use super::{Commas, chain};
use crate::record::ir::{
    Atomic, Op, Operand, Place, Register, Signal, Statement, Type, VECTOR_BYTES,
};
use crate::record::{Cache, Kernel, registers_per_thread};

/// The compiler that OpenCL C is printed for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct OpenClTarget {
    /// Whether it is NVIDIA's, which takes inline PTX.
    pub nvidia: bool,
}

impl OpenClTarget {
    /// The build option that lets NVIDIA's compiler follow [`Cache::SkipL1`]. It needs `sm_70` and
    /// PTX 7.4, which the source cannot ask about.
    pub const L1_HINTS: &str = "-DL1_HINTS";

    /// What to build `kernel` with as `-cl-nv-maxrregcount`, so that its blocks share a unit.
    ///
    /// `ptxas` ignores that option for a kernel that states the size of its block. For one that
    /// does not, the driver may allow no more than 256 threads.
    pub fn register_limit(self, kernel: &Kernel) -> Option<u32> {
        let (threads, blocks) = (kernel.threads(), kernel.min_blocks_per_unit);
        (self.nvidia && blocks > 1 && threads <= 256).then(|| registers_per_thread(threads, blocks))
    }
}

/// More than 256 resident threads need two waves on a SIMD of AMD's GCN, which has registers for
/// them only if each thread takes at most 128. Its compiler often takes a few more.
const TWO_WAVES: &str = "#ifdef __AMDGCN__
__attribute__((amdgpu_waves_per_eu(2)))
#endif";

const SKIP_L1: &str = r#"#ifdef L1_HINTS
#define SKIP_L1 ".L1::no_allocate"
#else
#define SKIP_L1 ""
#endif"#;

/// Only an atomic operation is sure to see what another block has published, but polling by
/// atomics made a squaring four times as slow. So a thread's first looks are volatile loads.
/// A checker of races, which takes those for races, defines their number as 0.
const PEEK_COUNTER: &str = "#ifndef VOLATILE_PEEKS
#define VOLATILE_PEEKS 256
#endif
  uint peeks = 0;";

/// Compilers that go through SPIR-V, as Intel's and Mesa's do, accept the type and then fail on it.
const UINT128: &str = "#if defined(__SIZEOF_INT128__) && \\
  (defined(__AMDGCN__) || defined(__NVPTX__) || defined(__NV_CL_C_VERSION) || defined(__x86_64__))
#define uint128 unsigned __int128
#endif";

pub(crate) fn opencl(kernel: &Kernel, target: OpenClTarget) -> String {
    let mut text = String::new();
    if kernel.uses_f64() {
        put!(text, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
    }
    put!(text, "#pragma OPENCL FP_CONTRACT OFF\n");
    if target.nvidia {
        put!(text, "{SKIP_L1}");
    }

    let mut printer = Printer { target, depth: 1, ..Printer::default() };
    printer.statements(&kernel.routine.body);
    if printer.has_plain_chains {
        put!(text, "{UINT128}");
    }

    // Pointers can be cast, so no access may rely on C's rule against aliasing.
    for ty in &printer.accessed {
        put!(text, "typedef {ty} __attribute__((may_alias)) any_{ty};");
    }
    text.push('\n');
    let parameters = kernel.routine.parameters.iter().map(|&parameter| match parameter.ty {
        Type::Input => format!("{} restrict {}", c_type(Type::Input), name(parameter)),
        _ => Declaration(parameter).to_string(),
    });
    put!(text, "__kernel");
    if !target.nvidia && kernel.threads() * kernel.min_blocks_per_unit > 256 {
        put!(text, "{TWO_WAVES}");
    }
    if target.register_limit(kernel).is_none() {
        put!(text, "__attribute__((reqd_work_group_size({}, 1, 1)))", kernel.threads());
    }
    put!(text, "void {}({}) {{", kernel.name(), Commas(parameters));
    if kernel.shared_bytes() > 0 {
        put!(text, "  __local uint4 shared_block[{}];", kernel.shared_bytes() / VECTOR_BYTES);
    }
    if printer.peeks {
        put!(text, "{PEEK_COUNTER}");
    }
    put!(text, "{}}}", printer.code);
    text
}

pub(super) fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::U32 => "uint",
        Type::I64 => "ulong",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::Input => "__global const uchar*",
        Type::Buffer => "__global uchar*",
        Type::Shared => "__local uchar*",
    }
}

/// An operand as C spells it.
#[derive(Clone, Copy)]
struct Name(Operand);

fn name(operand: impl Into<Operand>) -> Name {
    Name(operand.into())
}

impl Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Operand::Register(register) => write!(out, "v{}", register.index),
            Operand::Constant(Type::Bool, bits) => write!(out, "{}", bits != 0),
            Operand::Constant(Type::F32, bits) => write!(out, "as_float({bits:#010x}u)"),
            Operand::Constant(Type::F64, bits) => write!(out, "as_double({bits:#018x}ul)"),
            Operand::Constant(Type::I64, bits) => write!(out, "{bits:#x}ul"),
            Operand::Constant(_, bits) => write!(out, "{bits}u"),
        }
    }
}

struct Declaration(Register);

impl Display for Declaration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", c_type(self.0.ty), name(self.0))
    }
}

/// An operation on operands that are already spelled.
pub(super) struct Expression<N> {
    pub result: Type,
    pub op: Op,
    /// The type of the first operand.
    pub first: Type,
    pub spelled: [N; 3],
}

impl<N: Display> Display for Expression<N> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Expression { result, op, first, spelled: [ref a, ref b, ref c] } = self;
        match op {
            Op::Copy => write!(out, "{a}"),
            Op::Add => write!(out, "{a} + {b}"),
            Op::Sub => write!(out, "{a} - {b}"),
            Op::Mul => write!(out, "{a} * {b}"),
            Op::Div => write!(out, "{a} / {b}"),
            Op::Rem => write!(out, "{a} % {b}"),
            Op::Neg => write!(out, "-{a}"),
            Op::MulAdd => write!(out, "fma({a}, {b}, {c})"),
            Op::MulHigh => write!(out, "mul_hi({a}, {b})"),
            Op::MulWide => write!(out, "(ulong){a} * {b}"),
            Op::MulWideSigned => write!(out, "as_ulong((long)as_int({a}) * as_int({b}))"),
            Op::Mul24 => write!(out, "mul24({a}, {b})"),
            // OpenCL has no name for the high instruction; AMD's compiler infers it from the masks.
            Op::Mul24Wide => write!(out, "(ulong)({a} & 0xffffffu) * ({b} & 0xffffffu)"),
            Op::FunnelLeft => write!(out, "(uint)(upsample({a}, {b}) << {c} >> 32)"),
            Op::FunnelRight => write!(out, "(uint)(upsample({b}, {a}) >> {c})"),
            Op::LeadingZeros => write!(out, "clz({a})"),
            Op::Min => write!(out, "min({a}, {b})"),
            Op::Max => write!(out, "max({a}, {b})"),
            Op::And => write!(out, "{a} & {b}"),
            Op::Or => write!(out, "{a} | {b}"),
            Op::Xor => write!(out, "{a} ^ {b}"),
            Op::Not => write!(out, "!{a}"),
            Op::CountOnes => write!(out, "popcount({a})"),
            Op::ShiftLeft => write!(out, "{a} << {b}"),
            Op::ShiftRight => write!(out, "{a} >> {b}"),
            Op::ShiftRightSigned => write!(out, "as_ulong(as_long({a}) >> {b})"),
            Op::Less if first == Type::I64 => write!(out, "as_long({a}) < as_long({b})"),
            Op::Less => write!(out, "{a} < {b}"),
            Op::Equal => write!(out, "{a} == {b}"),
            Op::Select => write!(out, "{c} ? {a} : {b}"),
            Op::Widen | Op::Low => write!(out, "({}){a}", c_type(result)),
            Op::Join => write!(out, "upsample({b}, {a})"),
            Op::High => write!(out, "(uint)({a} >> 32)"),
            Op::Reinterpret => write!(out, "as_{}({a})", c_type(result)),
            Op::Offset if result == Type::Shared => write!(out, "{a} + {b} * {c}"),
            Op::Offset => write!(out, "{a} + (ulong){b} * {c}"),
            Op::Thread => write!(out, "(uint)get_local_id(0)"),
            Op::Block => write!(out, "(uint)get_group_id(0)"),
            Op::SharedBase => write!(out, "(__local uchar*)shared_block"),
        }
    }
}

/// The address of a place, as a pointer to `ty`.
fn pointer(place: &Place, ty: impl Display) -> String {
    let space = match place.base.ty {
        Type::Input => "__global const",
        Type::Shared => "__local",
        _ => "__global",
    };
    format!("({space} {ty}*)({} + {})", name(place.base), place.bytes)
}

/// The address of the low or high word of a place that atomics use.
fn word(place: &Place, high: bool) -> String {
    pointer(&Place { bytes: place.bytes + 4 * u64::from(high), ..*place }, "volatile uint")
}

#[derive(Default)]
struct Printer {
    target: OpenClTarget,
    /// The types that memory is accessed as.
    accessed: Vec<String>,
    /// Whether the code needs [`PEEK_COUNTER`].
    peeks: bool,
    /// Whether the code needs [`UINT128`].
    has_plain_chains: bool,
    code: String,
    depth: usize,
}

macro_rules! indented {
    ($printer:expr, $($format:tt)*) => {
        $printer.line(format_args!($($format)*))
    };
}

impl Printer {
    fn line(&mut self, line: fmt::Arguments<'_>) {
        self.code.extend(std::iter::repeat_n("  ", self.depth));
        put!(self.code, "{line}");
    }

    /// The type of `count` elements, and the place as an lvalue of it.
    fn access(&mut self, place: &Place, element: Type, count: usize) -> (String, String) {
        let element = c_type(element);
        let ty = if count == 1 { element.into() } else { format!("{element}{count}") };
        if !self.accessed.contains(&ty) {
            self.accessed.push(ty.clone());
        }
        let lvalue = format!("*{}", pointer(place, format_args!("any_{ty}")));
        (ty, lvalue)
    }

    fn nested(&mut self, statements: &[Statement]) {
        self.depth += 1;
        self.statements(statements);
        self.depth -= 1;
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Compute { result, op, operands } => {
                let absent = Operand::Constant(result.ty, 0);
                let spelled = [0, 1, 2].map(|i| Name(operands.get(i).copied().unwrap_or(absent)));
                let value =
                    Expression { result: result.ty, op: *op, first: spelled[0].0.ty(), spelled };
                indented!(self, "{} = {value};", Declaration(*result));
            }
            Statement::Chain { subtracts, links } => {
                let lines = if self.target.nvidia {
                    chain::assembly(*subtracts, links, "uint", Name)
                } else {
                    self.has_plain_chains = true;
                    let wide = chain::by_128_bits(*subtracts, links, Name);
                    let plain = chain::portable(*subtracts, links, ["uint", "ulong"], Name);
                    let line = |text: &str| vec![text.to_owned()];
                    [line("#ifdef uint128"), wide, line("#else"), plain, line("#endif")].concat()
                };
                lines.iter().for_each(|text| indented!(self, "{text}"));
            }
            Statement::Set { variable, value } => {
                indented!(self, "{} = {};", name(*variable), name(*value));
            }
            Statement::Load { results, place } if self.skips_l1(place) => {
                results.iter().for_each(|&result| indented!(self, "{};", Declaration(result)));
                self.past_l1(true, place, &Vec::from_iter(results.iter().copied().map(name)));
            }
            Statement::Store { place, values } if self.skips_l1(place) => {
                self.past_l1(false, place, &Vec::from_iter(values.iter().copied().map(Name)));
            }
            Statement::Load { results, place } => self.load(results, place),
            Statement::Store { place, values } => {
                let (ty, lvalue) = self.access(place, values[0].ty(), values.len());
                indented!(self, "{lvalue} = ({ty})({});", Commas(values.iter().copied().map(Name)));
            }
            Statement::Atomic { result, op, place, value } => {
                self.atomic(*result, *op, place, *value);
            }
            Statement::Peek { result, place } => self.peek(*result, place),
            Statement::Publish { place, value } => self.publish(place, name(*value)),
            Statement::Signal(Signal::WarpBarrier) if self.target.nvidia => {
                indented!(self, r#"__asm__ volatile("bar.warp.sync -1;" ::: "memory");"#);
            }
            Statement::Signal(Signal::Barrier | Signal::WarpBarrier) => {
                indented!(self, "barrier(CLK_LOCAL_MEM_FENCE);")
            }
            Statement::Signal(Signal::WidenBarrier) if self.target.nvidia => {}
            Statement::Signal(Signal::WidenBarrier) => {
                indented!(self, "barrier(CLK_GLOBAL_MEM_FENCE);")
            }
            Statement::Signal(Signal::AwaitPredecessor | Signal::ReleaseSuccessor) => {}
            Statement::If { condition, then, otherwise } => {
                indented!(self, "if ({}) {{", name(*condition));
                self.nested(then);
                if !otherwise.is_empty() {
                    indented!(self, "}} else {{");
                    self.nested(otherwise);
                }
                indented!(self, "}}");
            }
            Statement::Loop(body) => {
                indented!(self, "#pragma unroll 1");
                indented!(self, "for (;;) {{");
                self.nested(body);
                indented!(self, "}}");
            }
            Statement::BreakUnless(condition) => {
                indented!(self, "if (!{}) break;", name(*condition))
            }
        }
    }

    fn load(&mut self, results: &[Register], place: &Place) {
        let (ty, lvalue) = self.access(place, results[0].ty, results.len());
        if let &[result] = results {
            return indented!(self, "{} = {lvalue};", Declaration(result));
        }
        let first = name(results[0]);
        indented!(self, "{ty} {first}_all = {lvalue};");
        for (index, &result) in results.iter().enumerate() {
            indented!(self, "{} = {first}_all.s{index};", Declaration(result));
        }
    }

    fn skips_l1(&self, place: &Place) -> bool {
        self.target.nvidia && place.cache == Cache::SkipL1
    }

    /// A load or a store in inline PTX, since C has no word for the hint.
    fn past_l1(&mut self, loads: bool, place: &Place, names: &[Name]) {
        let (count, ty) = (names.len(), names[0].0.ty());
        let letter = match ty {
            Type::F32 => 'f',
            Type::F64 => 'd',
            Type::U32 => 'r',
            _ => 'l',
        };
        let vector = if count == 1 { String::new() } else { format!(".v{count}") };
        let (size, list) = (8 * ty.bytes(), Commas((0..count).map(|at| format!("%{at}"))));
        let (address, data) = (format!("[%{count}]"), format!("{{{list}}}"));
        let written = if loads { "=" } else { "" };
        let values = Commas(names.iter().map(|name| format!(r#""{written}{letter}"({name})"#)));
        let base = format!(r#""l"({})"#, pointer(place, "uchar"));
        let (verb, operands, bound) = match loads {
            true => ("ld", format!("{data}, {address}"), format!("{values} : {base}")),
            false => ("st", format!("{address}, {data}"), format!(": {values}, {base}")),
        };
        let instruction = format!(r#""{verb}.global" SKIP_L1 "{vector}.b{size} {operands};""#);
        indented!(self, r#"__asm__ volatile({instruction} : {bound} : "memory");"#);
    }

    fn atomic(&mut self, result: Option<Register>, op: Atomic, place: &Place, value: Operand) {
        let op = match op {
            Atomic::Add => "add",
            Atomic::Max => "max",
            Atomic::Or => "or",
            Atomic::And => "and",
        };
        let call = format!("atomic_{op}({}, {})", word(place, false), name(value));
        match result {
            Some(result) => indented!(self, "{} = {call};", Declaration(result)),
            None => indented!(self, "{call};"),
        }
    }

    /// OpenCL 1.2 has no atomic load, and 64-bit atomics only by an extension.
    fn peek(&mut self, result: Register, place: &Place) {
        let (low, high) = (word(place, false), word(place, true));
        let (declaration, result) = (Declaration(result), name(result));
        if self.target.nvidia {
            let load = r#""ld.volatile.global.b64 %0, [%1];""#;
            indented!(self, "{declaration};");
            indented!(
                self,
                r#"__asm__ volatile({load} : "=l"({result}) : "l"({low}) : "memory");"#
            );
        } else {
            self.peeks = true;
            let whole = pointer(place, "volatile ulong");
            let atomic = format!("upsample(atomic_or({high}, 0u), atomic_or({low}, 0u))");
            indented!(self, "{declaration} = peeks++ < VOLATILE_PEEKS ? *{whole} : {atomic};");
        }
    }

    fn publish(&mut self, place: &Place, value: Name) {
        let (low, high) = (word(place, false), word(place, true));
        if self.target.nvidia {
            let store = r#""st.volatile.global.b64 [%0], %1;""#;
            indented!(self, r#"__asm__ volatile({store} :: "l"({low}), "l"({value}) : "memory");"#);
        } else {
            indented!(self, "atomic_xchg({low}, (uint){value});");
            indented!(self, "atomic_xchg({high}, (uint)({value} >> 32));");
        }
    }
}
