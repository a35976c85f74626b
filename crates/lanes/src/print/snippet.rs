//! Statements of CUDA C++ or OpenCL C, laid out for people to read.

use std::collections::HashMap;

use super::chain;
use super::opencl::{self, Expression, OpenClTarget};
use crate::record::ir::{Op, Operand, Register, Routine, Statement, Type};

/// An expression that is used once goes where it is used, unless it is longer than this.
const LONGEST_IN_LINE: usize = 40;

/// A language of the C family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// CUDA C++, with the types of `<stdint.h>`.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl(OpenClTarget),
}

impl Dialect {
    /// The unsigned types of 32 and of 64 bits.
    pub fn integers(self) -> [&'static str; 2] {
        [Type::U32, Type::I64].map(|ty| self.c_type(ty))
    }

    fn c_type(self, ty: Type) -> &'static str {
        match (self, ty) {
            (Self::Cuda, Type::U32) => "uint32_t",
            (Self::Cuda, Type::I64) => "uint64_t",
            _ => opencl::c_type(ty),
        }
    }
}

pub(crate) fn snippet(
    routine: &Routine,
    dialect: Dialect,
    inputs: &[String],
    outputs: &[String],
) -> String {
    let spellings = routine.parameters.iter().copied().zip(inputs.iter().cloned()).collect();
    let uses = HashMap::new();
    let mut printer = Printer { dialect, uses, spellings, names: 0, depth: 1, code: String::new() };
    printer.count_uses(&routine.body);
    routine.results.iter().for_each(|&result| printer.count(result));
    printer.statements(&routine.body);
    for (lvalue, &result) in outputs.iter().zip(&routine.results) {
        printer.line(format!("{lvalue} = {};", printer.whole(result)));
    }
    printer.code
}

struct Printer {
    dialect: Dialect,
    uses: HashMap<Operand, u32>,
    /// Each register's name, or its expression.
    spellings: HashMap<Register, String>,
    names: u32,
    depth: usize,
    code: String,
}

impl Printer {
    fn count(&mut self, operand: Operand) {
        *self.uses.entry(operand).or_default() += 1;
    }

    fn count_uses(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Compute { operands, .. } => {
                    operands.iter().for_each(|&operand| self.count(operand));
                }
                Statement::Chain { links, .. } => {
                    for link in links {
                        self.count(link.limb);
                        link.term.map(|operand| self.count(operand));
                    }
                }
                Statement::Set { value, .. } | Statement::BreakUnless(value) => self.count(*value),
                Statement::Loop(body) => self.count_uses(body),
                _ => panic!("a snippet may use only the lane traits"),
            }
        }
    }

    fn line(&mut self, line: String) {
        put!(self.code, "{}{line}", "    ".repeat(self.depth));
    }

    fn declare(&mut self, register: Register) {
        self.names += 1;
        self.spellings.insert(register, format!("t{}", self.names));
    }

    /// An operand, in a form that binds tighter than any binary operator.
    fn spell(&self, operand: Operand) -> String {
        let text = self.whole(operand);
        let mut depth = 0;
        let has_operator = text.chars().any(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0 && matches!(c, ' ' | '-')
        });
        if has_operator { format!("({text})") } else { text }
    }

    /// An operand where it stands alone.
    fn whole(&self, operand: Operand) -> String {
        let long = if self.dialect == Dialect::Cuda { "ull" } else { "ul" };
        match operand {
            Operand::Register(register) => self.spellings[&register].clone(),
            Operand::Constant(Type::Bool, bits) => (bits != 0).to_string(),
            Operand::Constant(Type::I64, bits) => format!("{bits:#x}{long}"),
            Operand::Constant(Type::F32, bits) => float(f32::from_bits(bits as u32).into(), "f"),
            Operand::Constant(Type::F64, bits) => float(f64::from_bits(bits), ""),
            Operand::Constant(_, bits @ 0..1024) => format!("{bits}u"),
            Operand::Constant(_, bits) => format!("{bits:#x}u"),
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Compute { result, op, operands } => self.compute(*result, *op, operands),
                Statement::Chain { subtracts, links } => {
                    links.iter().for_each(|link| self.declare(link.result));
                    let types = self.dialect.integers();
                    let lines = match self.dialect {
                        Dialect::OpenCl(OpenClTarget { nvidia: false }) => {
                            chain::portable(*subtracts, links, types, |x| self.spell(x))
                        }
                        _ => chain::assembly(*subtracts, links, types[0], |x| self.whole(x)),
                    };
                    lines.into_iter().for_each(|line| self.line(line));
                }
                Statement::Set { variable, value } => {
                    self.line(format!("{} = {};", self.spellings[variable], self.whole(*value)));
                }
                Statement::Loop(body) => {
                    self.line("for (;;) {".into());
                    self.depth += 1;
                    self.statements(body);
                    self.depth -= 1;
                    self.line("}".into());
                }
                Statement::BreakUnless(again) => {
                    self.line(format!("if (!{}) break;", self.spell(*again)));
                }
                _ => unreachable!("refused while counting uses"),
            }
        }
    }

    fn compute(&mut self, result: Register, op: Op, operands: &[Operand]) {
        let is_call = match op {
            Op::MulAdd | Op::MulHigh | Op::Min | Op::Max | Op::LeadingZeros | Op::Reinterpret => {
                true
            }
            Op::FunnelLeft | Op::FunnelRight => self.dialect == Dialect::Cuda,
            Op::Add | Op::Sub | Op::Mul => self.dialect == Dialect::Cuda && result.ty.is_float(),
            _ => false,
        };
        let spell = |&operand| if is_call { self.whole(operand) } else { self.spell(operand) };
        let spelled = [0, 1, 2].map(|i| operands.get(i).map(spell).unwrap_or_default());
        let expression = Expression { result: result.ty, op, first: operands[0].ty(), spelled };
        let text = match self.dialect {
            Dialect::Cuda => cuda(&expression),
            Dialect::OpenCl(_) => expression.to_string(),
        };
        // A copy declares or reads a variable, and so must keep its place.
        let is_used_once = op != Op::Copy && self.uses.get(&result.into()) == Some(&1);
        if is_used_once && text.len() <= LONGEST_IN_LINE {
            self.spellings.insert(result, text);
        } else {
            self.declare(result);
            let (ty, name) = (self.dialect.c_type(result.ty), &self.spellings[&result]);
            self.line(format!("{ty} {name} = {text};"));
        }
    }
}

/// The shortest decimal that reads back as `value`.
fn float(value: f64, suffix: &str) -> String {
    assert!(value.is_finite(), "a snippet's constants must be finite");
    if suffix.is_empty() { format!("{value:?}") } else { format!("{:?}{suffix}", value as f32) }
}

/// CUDA's spelling. Its `_rn` functions are never contracted, whatever the compiler's options.
fn cuda(expression: &Expression<String>) -> String {
    let Expression { result, op, first, spelled: [a, b, c] } = expression;
    let size = if *first == Type::F32 { 'f' } else { 'd' };
    match (op, first) {
        (Op::Add, Type::F32 | Type::F64) => format!("__{size}add_rn({a}, {b})"),
        (Op::Sub, Type::F32 | Type::F64) => format!("__{size}sub_rn({a}, {b})"),
        (Op::Mul, Type::F32 | Type::F64) => format!("__{size}mul_rn({a}, {b})"),
        (Op::MulAdd, Type::F32) => format!("__fmaf_rn({a}, {b}, {c})"),
        (Op::MulAdd, _) => format!("__fma_rn({a}, {b}, {c})"),
        (Op::MulHigh, _) => format!("__umulhi({a}, {b})"),
        (Op::Mul24, _) => format!("{a} * {b}"),
        (Op::MulWide | Op::Mul24Wide, _) => format!("(uint64_t){a} * {b}"),
        (Op::MulWideSigned, _) => format!("(uint64_t)((int64_t)(int32_t){a} * (int32_t){b})"),
        (Op::ShiftRightSigned, _) => format!("(uint64_t)((int64_t){a} >> {b})"),
        (Op::FunnelLeft, _) => format!("__funnelshift_l({b}, {a}, {c})"),
        (Op::FunnelRight, _) => format!("__funnelshift_r({a}, {b}, {c})"),
        (Op::LeadingZeros, _) => format!("(uint32_t)__clz({a})"),
        (Op::Less, Type::I64) => format!("(int64_t){a} < (int64_t){b}"),
        (Op::Widen | Op::Low, _) => format!("({}){a}", Dialect::Cuda.c_type(*result)),
        (Op::High, _) => format!("(uint32_t)({a} >> 32)"),
        (Op::Reinterpret, Type::F32) => format!("__float_as_uint({a})"),
        (Op::Reinterpret, Type::U32) => format!("__uint_as_float({a})"),
        (Op::Reinterpret, Type::F64) => format!("(uint64_t)__double_as_longlong({a})"),
        (Op::Reinterpret, _) => format!("__longlong_as_double({a})"),
        _ => expression.to_string(),
    }
}
