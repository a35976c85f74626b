//! Carry chains: on the carry flag in PTX, also inside C, and through 64-bit sums in plain C.

use std::fmt::Display;

use super::Commas;
use crate::record::ir::{Link, Operand, Term};

/// One PTX instruction a link.
pub(super) fn instructions<N: Display>(
    subtracts: bool,
    links: &[Link],
    mut name: impl FnMut(Operand) -> N,
) -> Vec<String> {
    let instruction = |(index, link): (usize, &Link)| {
        let (stem, half, operands) = match link.term {
            Term::Limb(term) => (if subtracts { "sub" } else { "add" }, "", vec![link.limb, term]),
            Term::Low(a, b) => ("mad", ".lo", vec![a, b, link.limb]),
            Term::High(a, b) => ("mad", ".hi", vec![a, b, link.limb]),
        };
        let carry_in = if index > 0 { "c" } else { "" };
        let carry_out = if index + 1 < links.len() { ".cc" } else { "" };
        let names: Vec<_> =
            [link.result.into()].into_iter().chain(operands).map(&mut name).collect();
        format!("{stem}{carry_in}{half}{carry_out}.u32 {};", Commas(names.iter()))
    };
    links.iter().enumerate().map(instruction).collect()
}

/// The lines of one `asm` statement for NVIDIA's compilers, with its results declared as `limb`.
pub(super) fn assembly<N: Display>(
    subtracts: bool,
    links: &[Link],
    limb: &str,
    name: impl Fn(Operand) -> N,
) -> Vec<String> {
    let mut operands: Vec<Operand> = links.iter().map(|link| link.result.into()).collect();
    let instructions = instructions(subtracts, links, |operand| {
        if let Some(bits) = operand.constant() {
            return bits.to_string();
        }
        if !operands.contains(&operand) {
            operands.push(operand);
        }
        format!("%{}", operands.iter().take_while(|&&known| known != operand).count())
    });
    let (results, inputs) = operands.split_at(links.len());
    let constrained = |constraint: &str, operands: &[Operand]| {
        Commas(operands.iter().map(|&operand| format!("\"{constraint}\"({})", name(operand))))
            .to_string()
    };
    let mut lines = vec![format!("{limb} {};", Commas(results.iter().map(|&r| name(r))))];
    for (index, few) in instructions.chunks(3).enumerate() {
        lines.push(format!("{:8}\"{}\"", if index == 0 { "__asm__(" } else { "" }, few.join(" ")));
    }
    // Results are written before the last inputs are read, hence the `&`.
    lines.push(format!(
        "        : {} : {});",
        constrained("=&r", results),
        constrained("r", inputs)
    ));
    lines
}

/// The lines of plain C, in which `limb` and `double` are the unsigned types of 32 and 64 bits.
pub(super) fn portable<N: Display>(
    subtracts: bool,
    links: &[Link],
    [limb, double]: [&str; 2],
    name: impl Fn(Operand) -> N,
) -> Vec<String> {
    let (sign, carry_bit) = if subtracts { ('-', 63) } else { ('+', 32) };
    let mut carry = String::new();
    let mut lines = Vec::new();
    for link in links {
        let term = match link.term {
            Term::Limb(Operand::Constant(_, 0)) => String::new(),
            Term::Limb(term) => format!(" {sign} {}", name(term)),
            Term::Low(a, b) => format!(" + ({double}){} * {}", name(a), name(b)),
            // The link before added the whole product.
            Term::High(..) => String::new(),
        };
        let (result, start) = (name(link.result.into()), name(link.limb));
        let sum = format!("{double} {result}_sum = ({double}){start}{term}{carry};");
        lines.push(format!("{sum} {limb} {result} = ({limb}){result}_sum;"));
        carry = format!(" {sign} ({result}_sum >> {carry_bit})");
    }
    lines
}
