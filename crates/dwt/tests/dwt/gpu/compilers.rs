//! The kernels through the compilers of cards that are not here.

use std::process::Command;

use residuum_device::{Device, GpuInfo};
use residuum_dwt::arithmetic::encoding::Encoding;
use residuum_dwt::arithmetic::form::Form;
use residuum_dwt::gpu::kernels::columns::ColumnPass;
use residuum_dwt::gpu::kernels::rows::RowPass;
use residuum_dwt::gpu::kernels::{KernelGenerator, Pass};
use residuum_dwt::gpu::layout::tables::Tables;
use residuum_dwt::plan::Layout;
use residuum_dwt::{Engine, Modulus, Operands, Plan, RingOptions, UBig};
use residuum_lanes::record::{Kernel, OpenClTarget, PtxTarget};
use residuum_lanes::testing::{assemble, clang, compile_for_amd};

use crate::cards;

fn record_kernels(card: GpuInfo, engine: Engine) -> Vec<Kernel> {
    kernels_at(136_279_841, &card, Some(engine))
}

fn kernels_at(exponent: u64, card: &GpuInfo, engine: Option<Engine>) -> Vec<Kernel> {
    let options = RingOptions { engine, operands: Operands::Random, ..RingOptions::default() };
    let plan = Plan::choose(&Device::Gpu(card.clone()), exponent, &options).unwrap();
    let Layout::Gpu(layout) = &plan.layout else { panic!("{plan}") };
    let kernels = super::kernels_of(
        &plan.encoding,
        layout,
        &[layout.plain_passes(), layout.ring_passes()].concat(),
    );
    assert!(kernels.iter().all(|kernel| kernel.shared_bytes() <= card.shared_bytes));
    assert!(kernels.iter().all(|kernel| !kernel.uses_f64() || plan.encoding.engine.needs_fp64()));
    kernels
}

/// The other kernels are parts of these, and would triple the compilers' time.
fn iterates(kernel: &Kernel) -> bool {
    let others = ["columns_forward", "columns_inverse", "multiply", "sum", "scaled", "transform"];
    !others.iter().any(|part| kernel.name().contains(part))
}

#[test]
fn the_record_plans_compile_for_amd() {
    for (card, engine, chip) in [
        (cards::radeon(), Engine::Hybrid, "gfx906"),
        (cards::least(), Engine::Ntt, "gfx1100"),
        (cards::named("6800 XT"), Engine::Hybrid32, "gfx1030"),
    ] {
        for kernel in record_kernels(card, engine).into_iter().filter(iterates) {
            compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), chip);
        }
    }
}

#[test]
fn single_floats_and_their_pairs_take_no_double_precision() {
    let engines = [Engine::FftDs, Engine::Hybrid32Wide];
    for kernel in engines.into_iter().flat_map(|engine| record_kernels(cards::least(), engine)) {
        let (ptx, opencl) = (
            kernel.to_ptx(PtxTarget { sm: 75, version: (7, 8) }),
            kernel.to_opencl(OpenClTarget { nvidia: false }),
        );
        let mut instructions = ptx.lines().filter(|line| !line.contains(".reg"));
        assert!(
            !instructions.any(|line| line.contains(".f64")) && !opencl.contains("double"),
            "{}",
            kernel.name()
        );
    }
}

#[test]
fn the_record_plans_assemble_for_nvidia() {
    for (card, engine, sm) in [
        (cards::data_centre(), Engine::Hybrid, 90),
        (cards::gaming(), Engine::Ntt, 86),
        (cards::gaming(), Engine::Hybrid32, 89),
    ] {
        for kernel in record_kernels(card, engine).into_iter().filter(iterates) {
            assemble(kernel.to_ptx(PtxTarget { sm, version: (7, 8) }), sm);
        }
    }
}

/// The kernels that only Montgomery's method has, for a number of so many `bits`.
fn montgomerys_kernels(bits: usize, card: &GpuInfo) -> Vec<Kernel> {
    let modulus = Modulus::new((UBig::ONE << bits) + (UBig::ONE << 100) + 1_u8).unwrap();
    let device = Device::Gpu(card.clone());
    let plan = Plan::candidates_for(&device, &modulus, &Operands::Random.into()).unwrap().remove(0);
    let (Layout::Gpu(layout), own) = (&plan.layout, &plan.encoding) else { panic!("{plan}") };
    assert!(plan.is_montgomery());
    let cyclic = Encoding { modulus: Form::mersenne(own.modulus.n), ..own.clone() };
    let sides = [own, &cyclic].map(|encoding| (encoding, Tables::build(encoding, layout).0));
    let passes = [
        (0, Pass::Columns(ColumnPass::Forking)),
        (0, Pass::Rows(RowPass::SquareAndAdd)),
        (1, Pass::Columns(ColumnPass::Crossing)),
    ];
    let kernels = passes.into_iter().flat_map(|(side, pass)| {
        let [(encoding, tables), other] = [side, 1 - side].map(|it| (sides[it].0, &sides[it].1));
        KernelGenerator { encoding, layout, tables, paired: Some(other) }.kernels(pass)
    });
    kernels.map(|(kernel, _)| kernel).collect()
}

#[test]
fn montgomerys_kernels_assemble_for_nvidia() {
    for kernel in montgomerys_kernels(4_000_000, &cards::data_centre()) {
        assemble(kernel.to_ptx(PtxTarget { sm: 90, version: (7, 8) }), 90);
    }
}

/// A thread's registers, the bytes that it spills, and the warps that a scheduler has registers for.
fn nvidia_usage(kernel: &Kernel, chip: &str) -> [u32; 3] {
    let folder = tempfile::tempdir().unwrap();
    let ptx =
        kernel.to_ptx(PtxTarget { sm: chip[3..].parse::<u32>().unwrap().min(90), version: (8, 0) });
    std::fs::write(folder.path().join("input"), ptx).unwrap();
    let mut assembler = Command::new("ptxas");
    let done = assembler.current_dir(&folder).args(["-v", "-arch", chip, "input"]).output();
    let report = String::from_utf8(done.unwrap().stderr).unwrap();
    let [registers, spilled] = ["Used ", "stack frame, "].map(|label| number_after(label, &report));
    [registers, spilled, 512 / registers.next_multiple_of(8)]
}

/// A thread's registers and spills on an AMD chip. Without the built-in functions, from
/// Debian's `rocm-device-libs`, each would be a call.
fn amd_usage(kernel: &Kernel, chip: &str) -> [u32; 3] {
    // The package has nothing newer than gfx1030, whose built-ins serve its successor.
    let (isa, wide) = if chip.starts_with("gfx1") { (1030, "off") } else { (906, "on") };
    let libraries = format!(
        "opencl ocml ockl oclc_isa_version_{isa} oclc_wavefrontsize64_{wide} oclc_daz_opt_off \
         oclc_unsafe_math_off oclc_finite_only_off oclc_abi_version_400"
    );
    let mut target = format!("-target amdgcn-amd-amdhsa -mcpu={chip} -nogpulib -O3");
    for name in libraries.split(' ') {
        target +=
            " -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/x86_64-linux-gnu/amdgcn/bitcode/";
        target += &format!("{name}.bc");
    }
    let assembly = clang(&kernel.to_opencl(OpenClTarget { nvidia: false }), &target).unwrap();
    let assembly = String::from_utf8(assembly).unwrap();
    [".vgpr_count:", ".private_segment_fixed_size:", "; Occupancy:"]
        .map(|label| number_after(label, &assembly))
}

fn number_after(label: &str, text: &str) -> u32 {
    text.split_once(label).expect(text).1.split_whitespace().next().unwrap().parse().unwrap()
}

/// The assembler here no longer knows the GTX 1080 Ti, nor clang 15 the RX 9070 XT.
#[test]
#[ignore = "takes two minutes, and needs ptxas, clang and rocm-device-libs"]
fn the_plans_of_home_cards_barely_spill() {
    let mut faults = Vec::new();
    for (chip, names) in [
        ("sm_75", &["RTX 2060", "RTX 2080 Ti"][..]),
        ("sm_86", &["RTX 3060", "RTX 3090"]),
        ("sm_89", &["RTX 4070", "RTX 4080", "RTX 4090"]),
        ("sm_120", &["RTX 5090"]),
        ("gfx803", &["RX 580"]),
        ("gfx906", &["Radeon VII"]),
        ("gfx1010", &["5700 XT"]),
        ("gfx1030", &["6700 XT", "6800 XT"]),
        ("gfx1100", &["RX 7600", "7900 XTX", "780M"]),
    ] {
        let usage = if chip.starts_with("sm_") { nvidia_usage } else { amd_usage };
        let (mut seen, mut worst) = (Vec::new(), [0, 0, u32::MAX]);
        for name in names {
            for exponent in [20_996_011, 82_589_933, 136_279_841, 150_000_047, 332_220_523] {
                for kernel in
                    kernels_at(exponent, &cards::named(name), None).into_iter().filter(iterates)
                {
                    if seen.contains(&kernel) {
                        continue;
                    }
                    let [registers, spilled, waves] = usage(&kernel, chip);
                    worst = [worst[0].max(registers), worst[1].max(spilled), worst[2].min(waves)];
                    // Clang 15 holds gfx1100 to 128 registers, and gfx803 spills to have a second wave.
                    let most_spilled = match chip {
                        "gfx1100" => 68,
                        "gfx803" => 80,
                        _ => 16,
                    };
                    let least_waves = if matches!(chip, "gfx803" | "gfx906") { 2 } else { 3 };
                    if spilled > most_spilled || waves < least_waves {
                        faults.push(format!(
                            "{name}, {exponent}, {}: {spilled} bytes, {waves} waves",
                            kernel.name()
                        ));
                    }
                    seen.push(kernel);
                }
            }
        }
        let [registers, spilled, waves] = worst;
        println!(
            "{chip}: at most {registers} registers and {spilled} bytes spilled, at least {waves} waves"
        );
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
