//! Carry chains: on the carry flag in PTX, also inside C, and through wider sums in plain C.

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

/// The lines of OpenCL C with the type `uint128`, whose sums a compiler puts on the carry flag. The
/// last sum takes up to four links, and each before it two, which leaves room for their carry.
pub(super) fn by_128_bits<N: Display>(
    subtracts: bool,
    links: &[Link],
    name: impl Fn(Operand) -> N,
) -> Vec<String> {
    let (sign, carry_bit) = if subtracts { ('-', 127) } else { ('+', 64) };
    let term = |link: &Link| match link.term {
        Term::Limb(term) => name(term).to_string(),
        Term::Low(a, b) => format!("((ulong){} * {})", name(a), name(b)),
        // The link before added the whole product.
        Term::High(..) => "0".to_owned(),
    };
    let (early, last) = links.split_at(links.len().saturating_sub(3) / 2 * 2);
    let (mut carry, mut lines) = (String::new(), Vec::new());
    for group in early.chunks(2).chain([last]) {
        let joined = |part: &dyn Fn(&Link) -> String| {
            let placed = |(at, link)| format!("(uint128){} << {}", part(link), 32 * at);
            Vec::from_iter(group.iter().enumerate().map(placed)).join(" | ")
        };
        let (start, terms) = (joined(&|link| name(link.limb).to_string()), joined(&term));
        let sum = format!("{}_sum", name(group[0].result.into()));
        lines.push(format!("uint128 {sum} = ({start}) {sign} ({terms}){carry};"));
        for (at, link) in group.iter().enumerate() {
            lines.push(format!(
                "uint {} = (uint)({sum} >> {});",
                name(link.result.into()),
                32 * at
            ));
        }
        carry = format!(" {sign} ({sum} >> {carry_bit})");
    }
    lines
}
