//! PTX, as NVIDIA's "Parallel Thread Execution ISA" defines it.
//!
//! Floating-point instructions all name their rounding, which is what forbids contraction.

use std::fmt::{self, Display};

use super::{Commas, chain};
use crate::record::ir::{Atomic, Op, Operand, Place, Register, Signal, Statement, Type};
use crate::record::{Cache, Kernel};

/// The device and driver that PTX is printed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PtxTarget {
    /// The compute capability: 90 for 9.0.
    pub sm: u32,
    /// The PTX version, major and minor: one that knows `sm` and that the driver accepts.
    pub version: (u32, u32),
}

impl PtxTarget {
    fn has_relaxed_accesses(self) -> bool {
        self.sm >= 70 && self.version >= (6, 0)
    }

    fn has_l1_hints(self) -> bool {
        self.sm >= 70 && self.version >= (7, 4)
    }

    fn has_dependent_launch(self) -> bool {
        self.sm >= 90 && self.version >= (7, 8)
    }
}

pub(crate) fn ptx(kernel: &Kernel, target: PtxTarget) -> String {
    let routine = &*kernel.routine;
    let mut printer = Printer {
        target,
        code: String::new(),
        registers: routine.registers,
        labels: 0,
        loop_exit: 0,
    };
    for parameter in &routine.parameters {
        let (name, index) = (name(*parameter), parameter.index);
        put!(printer.code, "\tld.param.{} {name}, [$parameter{index}];", bit_type(parameter.ty));
        if matches!(parameter.ty, Type::Input | Type::Buffer) {
            put!(printer.code, "\tcvta.to.global.u64 {name}, {name};");
        }
    }
    printer.statements(&routine.body);

    let mut text = String::with_capacity(printer.code.len() + 1024);
    let PtxTarget { sm, version: (major, minor) } = target;
    put!(text, ".version {major}.{minor}\n.target sm_{sm}\n.address_size 64\n");
    if kernel.shared_bytes() > 0 {
        put!(text, ".extern .shared .align 16 .b8 $shared[];\n");
    }
    let parameters = routine.parameters.iter();
    let parameters =
        parameters.map(|p| format!(".param .{} $parameter{}", bit_type(p.ty), p.index));
    put!(text, ".visible .entry {}({})", routine.name, Commas(parameters));
    put!(text, ".reqntid {}, 1, 1", kernel.threads());
    if kernel.min_blocks_per_unit > 0 {
        put!(text, ".minnctapersm {}", kernel.min_blocks_per_unit);
    }
    put!(text, "{{");
    for ty in [Type::Bool, Type::U32, Type::I64, Type::F32, Type::F64] {
        put!(text, "\t.reg .{} {}<{}>;", bit_type(ty), prefix(ty), printer.registers + 1);
    }
    put!(text, "{}\tret;\n}}", printer.code);
    text
}

/// The type suffix for instructions that only move or combine bits.
fn bit_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "pred",
        Type::U32 | Type::Shared => "b32",
        Type::I64 | Type::Input | Type::Buffer => "b64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

/// The type suffix for arithmetic.
fn number_type(ty: Type) -> &'static str {
    match ty {
        Type::U32 => "u32",
        Type::I64 => "s64",
        _ => bit_type(ty),
    }
}

fn prefix(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "%p",
        Type::U32 | Type::Shared => "%r",
        Type::I64 | Type::Input | Type::Buffer => "%rd",
        Type::F32 => "%f",
        Type::F64 => "%fd",
    }
}

fn space(place: &Place) -> &'static str {
    if place.base.ty == Type::Shared { "shared" } else { "global" }
}

/// An operand as PTX spells it.
#[derive(Clone, Copy)]
struct Name(Operand);

fn name(operand: impl Into<Operand>) -> Name {
    Name(operand.into())
}

impl Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Operand::Register(Register { ty, index }) => write!(out, "{}{index}", prefix(ty)),
            Operand::Constant(Type::F32, bits) => write!(out, "0f{bits:08X}"),
            Operand::Constant(Type::F64, bits) => write!(out, "0d{bits:016X}"),
            Operand::Constant(_, bits) => write!(out, "{bits:#x}"),
        }
    }
}

/// The size suffix and the operand of a vector access.
fn vector(names: &[Name]) -> (&'static str, String) {
    let list = Commas(names.iter());
    match names.len() {
        1 => ("", list.to_string()),
        2 => (".v2", format!("{{{list}}}")),
        _ => (".v4", format!("{{{list}}}")),
    }
}

struct Printer {
    target: PtxTarget,
    code: String,
    registers: u32,
    labels: u32,
    /// The label after the innermost loop.
    loop_exit: u32,
}

impl Printer {
    fn temporary(&mut self, ty: Type) -> Name {
        self.registers += 1;
        Name(Register { ty, index: self.registers - 1 }.into())
    }

    fn label(&mut self) -> u32 {
        self.labels += 1;
        self.labels
    }

    fn copy(&mut self, to: Name, from: Name) {
        put!(self.code, "\tmov.{} {to}, {from};", bit_type(to.0.ty()));
    }

    /// The operand in a register, for instructions that take no immediate.
    fn in_register(&mut self, operand: Operand) -> Name {
        if operand.constant().is_none() {
            return name(operand);
        }
        let temporary = self.temporary(operand.ty());
        self.copy(temporary, Name(operand));
        temporary
    }

    fn address(&mut self, place: &Place) -> String {
        let (base, bytes) = (name(place.base), place.bytes);
        // An immediate offset is a signed 32-bit number.
        if i32::try_from(bytes).is_ok() {
            return format!("[{base}+{bytes}]");
        }
        let sum = self.temporary(place.base.ty);
        put!(self.code, "\tadd.u{} {sum}, {base}, {bytes};", 8 * place.base.ty.bytes());
        format!("[{sum}]")
    }

    /// The suffixes that say how an access is cached.
    fn hint(&self, place: &Place) -> String {
        let read_only = if place.base.ty == Type::Input { ".nc" } else { "" };
        match place.cache {
            Cache::Normal => read_only.into(),
            Cache::SkipL1 if self.target.has_l1_hints() => format!("{read_only}.L1::no_allocate"),
            Cache::SkipL1 => format!(".cg{read_only}"),
        }
    }

    fn coherence(&self) -> &'static str {
        if self.target.has_relaxed_accesses() { "relaxed.gpu" } else { "volatile" }
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Compute { result, op, operands } => self.compute(*result, *op, operands),
            Statement::Chain { subtracts, links } => {
                for instruction in chain::instructions(*subtracts, links, name) {
                    put!(self.code, "\t{instruction}");
                }
            }
            Statement::Set { variable, value } => {
                self.copy(name(*variable), name(*value));
            }
            Statement::Load { results, place } => {
                let names: Vec<_> = results.iter().map(|&result| name(result)).collect();
                let ((size, list), hint) = (vector(&names), self.hint(place));
                let (space, ty, at) = (space(place), bit_type(results[0].ty), self.address(place));
                put!(self.code, "\tld.{space}{hint}{size}.{ty} {list}, {at};");
            }
            Statement::Store { place, values } => {
                let names: Vec<_> = values.iter().map(|&value| self.in_register(value)).collect();
                let ((size, list), hint) = (vector(&names), self.hint(place));
                let (space, ty, at) = (space(place), bit_type(values[0].ty()), self.address(place));
                put!(self.code, "\tst.{space}{hint}{size}.{ty} {at}, {list};");
            }
            Statement::Atomic { result, op, place, value } => {
                self.atomic(*result, *op, place, *value);
            }
            Statement::Peek { result, place } => {
                let (result, at, how) = (name(*result), self.address(place), self.coherence());
                put!(self.code, "\tld.{how}.global.b64 {result}, {at};");
            }
            Statement::Publish { place, value } => {
                let value = self.in_register(*value);
                let (at, how) = (self.address(place), self.coherence());
                put!(self.code, "\tst.{how}.global.b64 {at}, {value};");
            }
            Statement::Signal(signal) => self.signal(*signal),
            Statement::If { condition, then, otherwise } => {
                let mut next = self.label();
                self.jump_unless(*condition, next);
                self.statements(then);
                if !otherwise.is_empty() {
                    let end = self.label();
                    put!(self.code, "\tbra $L{end};\n$L{next}:");
                    self.statements(otherwise);
                    next = end;
                }
                put!(self.code, "$L{next}:");
            }
            Statement::Loop(body) => self.repeat(body),
            Statement::BreakUnless(condition) => self.jump_unless(*condition, self.loop_exit),
        }
    }

    fn repeat(&mut self, body: &[Statement]) {
        let (head, exit) = (self.label(), self.label());
        let outer_exit = std::mem::replace(&mut self.loop_exit, exit);
        put!(self.code, "$L{head}:\n\t.pragma \"nounroll\";");
        // A closing test is the jump back itself, which saves a branch each round.
        if let [body @ .., Statement::BreakUnless(condition)] = body {
            self.statements(body);
            let condition = self.in_register(*condition);
            put!(self.code, "\t@{condition} bra $L{head};");
        } else {
            self.statements(body);
            put!(self.code, "\tbra $L{head};");
        }
        put!(self.code, "$L{exit}:");
        self.loop_exit = outer_exit;
    }

    fn jump_unless(&mut self, condition: Operand, label: u32) {
        let condition = self.in_register(condition);
        put!(self.code, "\t@!{condition} bra $L{label};");
    }

    fn signal(&mut self, signal: Signal) {
        let instruction = match signal {
            Signal::Barrier => "bar.sync 0",
            Signal::WarpBarrier => "bar.warp.sync 0xffffffff",
            Signal::WidenBarrier => return,
            _ if !self.target.has_dependent_launch() => return,
            Signal::AwaitPredecessor => "griddepcontrol.wait",
            Signal::ReleaseSuccessor => "griddepcontrol.launch_dependents",
        };
        put!(self.code, "\t{instruction};");
    }

    fn atomic(&mut self, result: Option<Register>, op: Atomic, place: &Place, value: Operand) {
        let (space, at, value) = (space(place), self.address(place), name(value));
        let op = match op {
            Atomic::Add => "add.u32",
            Atomic::Max => "max.u32",
            Atomic::Or => "or.b32",
            Atomic::And => "and.b32",
        };
        match result.map(name) {
            Some(result) => put!(self.code, "\tatom.{space}.{op} {result}, {at}, {value};"),
            None => put!(self.code, "\tred.{space}.{op} {at}, {value};"),
        }
    }

    fn compute(&mut self, result: Register, op: Op, operands: &[Operand]) {
        let ty = operands.first().map_or(result.ty, |operand| operand.ty());
        let (bits, number, wide) = (bit_type(ty), number_type(ty), ty.bytes() == 8);
        let result = name(result);
        let (instruction, suffix) = match op {
            Op::Copy => ("mov", bits),
            Op::Add if ty.is_float() => ("add.rn", number),
            Op::Sub if ty.is_float() => ("sub.rn", number),
            Op::Mul if ty.is_float() => ("mul.rn", number),
            Op::Div if ty.is_float() => ("div.rn", number),
            Op::Add => ("add", number),
            Op::Sub => ("sub", number),
            // `mul24` has been emulated, and slower than `mul`, since compute capability 2.0.
            Op::Mul | Op::Mul24 => ("mul.lo", number),
            Op::Div => ("div", number),
            Op::Rem => ("rem", number),
            Op::Neg => ("neg", number),
            Op::MulAdd => ("fma.rn", number),
            Op::MulHigh => ("mul.hi", "u32"),
            Op::MulWide | Op::Mul24Wide => ("mul.wide", "u32"),
            Op::MulWideSigned => ("mul.wide", "s32"),
            Op::Min => ("min", number),
            Op::Max => ("max", number),
            Op::And => ("and", bits),
            Op::Or => ("or", bits),
            Op::Xor => ("xor", bits),
            Op::Not => ("not", bits),
            Op::CountOnes => ("popc", bits),
            Op::ShiftLeft => ("shl", bits),
            Op::ShiftRight => ("shr", if wide { "u64" } else { "u32" }),
            Op::ShiftRightSigned => ("shr", "s64"),
            Op::FunnelLeft => {
                let [high, low, count] = [0, 1, 2].map(|i| name(operands[i]));
                return put!(self.code, "\tshf.l.wrap.b32 {result}, {low}, {high}, {count};");
            }
            Op::FunnelRight => ("shf.r.wrap", bits),
            Op::LeadingZeros => ("clz", bits),
            Op::Less => ("setp.lt", number),
            Op::Equal => ("setp.eq", number),
            Op::Select => ("selp", bits),
            Op::Widen => ("cvt.u64", "u32"),
            Op::Reinterpret => ("mov", if wide { "b64" } else { "b32" }),
            Op::Join => {
                let [low, high] = [0, 1].map(|i| name(operands[i]));
                return put!(self.code, "\tmov.b64 {result}, {{{low}, {high}}};");
            }
            Op::Low | Op::High => {
                let (whole, unused) = (name(operands[0]), self.temporary(Type::U32));
                let (low, high) = if op == Op::Low { (result, unused) } else { (unused, result) };
                return put!(self.code, "\tmov.b64 {{{low}, {high}}}, {whole};");
            }
            Op::Offset => {
                let [base, index, size] = [0, 1, 2].map(|i| name(operands[i]));
                if !wide {
                    return put!(self.code, "\tmad.lo.u32 {result}, {index}, {size}, {base};");
                }
                // ptxas makes one IMAD.WIDE of this pair, but two LEAs of a mad.wide.
                let bytes = self.temporary(ty);
                put!(self.code, "\tmul.wide.u32 {bytes}, {index}, {size};");
                return put!(self.code, "\tadd.s64 {result}, {base}, {bytes};");
            }
            Op::Thread => return put!(self.code, "\tmov.u32 {result}, %tid.x;"),
            Op::Block => return put!(self.code, "\tmov.u32 {result}, %ctaid.x;"),
            Op::SharedBase => return put!(self.code, "\tmov.u32 {result}, $shared;"),
        };
        let names: Vec<_> = operands.iter().map(|&operand| name(operand)).collect();
        put!(self.code, "\t{instruction}.{suffix} {result}, {};", Commas(names.iter()));
    }
}
