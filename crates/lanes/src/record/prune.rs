//! Dead code removal.

use super::ir::{Link, Operand, Register, Routine, Statement, Type};

/// Drops what no effect or result depends on, and notes whether the rest uses `f64`.
pub(super) fn prune(routine: &mut Routine) {
    let live = vec![false; routine.registers as usize];
    let uses_f64 = routine.parameters.iter().any(|parameter| parameter.ty == Type::F64);
    let mut marks = Marks { live, changed: true, uses_f64 };
    marks.read_all(&routine.results);
    // One backward pass misses only the variables that a loop carries round.
    while std::mem::take(&mut marks.changed) {
        marks.mark(&routine.body);
    }
    marks.sweep(&mut routine.body);
    routine.uses_f64 = marks.uses_f64;
}

struct Marks {
    live: Vec<bool>,
    changed: bool,
    uses_f64: bool,
}

impl Marks {
    fn is_live(&self, register: &Register) -> bool {
        self.live[register.index as usize]
    }

    fn read(&mut self, operand: impl Into<Operand>) {
        let operand = operand.into();
        self.uses_f64 |= operand.ty() == Type::F64;
        if let Operand::Register(register) = operand {
            self.changed |= !std::mem::replace(&mut self.live[register.index as usize], true);
        }
    }

    fn read_all(&mut self, operands: &[Operand]) {
        operands.iter().for_each(|&operand| self.read(operand));
    }

    fn needed_links(&self, links: &[Link]) -> usize {
        links.iter().rposition(|link| self.is_live(&link.result)).map_or(0, |last| last + 1)
    }

    fn is_needed(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Compute { result, .. } => self.is_live(result),
            Statement::Chain { links, .. } => self.needed_links(links) > 0,
            Statement::Set { variable, .. } => self.is_live(variable),
            Statement::Load { results, .. } => results.iter().any(|result| self.is_live(result)),
            Statement::If { then, otherwise, .. } => {
                then.iter().chain(otherwise).any(|inner| self.is_needed(inner))
            }
            _ => true,
        }
    }

    fn mark(&mut self, statements: &[Statement]) {
        for statement in statements.iter().rev() {
            if !self.is_needed(statement) {
                continue;
            }
            match statement {
                Statement::Compute { operands, .. } => self.read_all(operands),
                Statement::Chain { links, .. } => {
                    for link in &links[..self.needed_links(links)] {
                        self.read(link.limb);
                        link.term.map(|operand| self.read(operand));
                    }
                }
                Statement::Set { value, .. } | Statement::BreakUnless(value) => self.read(*value),
                Statement::Load { place, .. } | Statement::Peek { place, .. } => {
                    self.read(place.base);
                }
                Statement::Store { place, values } => {
                    self.read(place.base);
                    self.read_all(values);
                }
                Statement::Atomic { place, value, .. } | Statement::Publish { place, value } => {
                    self.read(place.base);
                    self.read(*value);
                }
                Statement::Signal(_) => {}
                Statement::If { condition, then, otherwise } => {
                    self.mark(otherwise);
                    self.mark(then);
                    self.read(*condition);
                }
                Statement::Loop(body) => self.mark(body),
            }
        }
    }

    fn sweep(&self, statements: &mut Vec<Statement>) {
        statements.retain(|statement| self.is_needed(statement));
        for statement in statements {
            match statement {
                Statement::Chain { links, .. } => links.truncate(self.needed_links(links)),
                Statement::Atomic { result, .. } => *result = result.filter(|r| self.is_live(r)),
                Statement::If { then, otherwise, .. } => {
                    self.sweep(then);
                    self.sweep(otherwise);
                }
                Statement::Loop(body) => self.sweep(body),
                _ => {}
            }
        }
    }
}
