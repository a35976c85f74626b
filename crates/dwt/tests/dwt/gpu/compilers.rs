//! The kernels through the compilers of cards that are not here.

use std::process::Command;

use residuum_device::{Device, Fp64, GpuInfo};
use residuum_dwt::plan::Layout;
use residuum_dwt::{Engine, Operands, Plan, RingOptions};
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
    for (card, engine, chip) in
        [(cards::radeon(), Engine::Hybrid, "gfx906"), (cards::least(), Engine::Ntt, "gfx1100")]
    {
        for kernel in record_kernels(card, engine).into_iter().filter(iterates) {
            compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), chip);
        }
    }
}

#[test]
fn float_pairs_take_no_double_precision() {
    for kernel in record_kernels(cards::least(), Engine::FftDs) {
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
    for (card, engine, sm) in
        [(cards::data_centre(), Engine::Hybrid, 90), (cards::gaming(), Engine::Ntt, 86)]
    {
        for kernel in record_kernels(card, engine).into_iter().filter(iterates) {
            assemble(kernel.to_ptx(PtxTarget { sm, version: (7, 8) }), sm);
        }
    }
}

/// A thread's registers, and the bytes that it spills.
fn nvidia_usage(kernel: &Kernel, chip: &str) -> [u32; 2] {
    let folder = tempfile::tempdir().unwrap();
    let ptx =
        kernel.to_ptx(PtxTarget { sm: chip[3..].parse::<u32>().unwrap().min(90), version: (8, 0) });
    std::fs::write(folder.path().join("input"), ptx).unwrap();
    let mut assembler = Command::new("ptxas");
    let done = assembler.current_dir(&folder).args(["-v", "-arch", chip, "input"]).output();
    let report = String::from_utf8(done.unwrap().stderr).unwrap();
    ["Used ", "stack frame, "].map(|label| number_after(label, &report))
}

/// A thread's registers and spills on an AMD chip. Without the built-in functions, from
/// Debian's `rocm-device-libs`, each would be a call.
fn amd_usage(kernel: &Kernel, chip: &str) -> [u32; 2] {
    // The package has nothing newer than gfx1030, whose built-ins serve its successor.
    let (isa, wide) = if chip == "gfx906" { (906, "on") } else { (1030, "off") };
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
    [".vgpr_count:", ".private_segment_fixed_size:"].map(|label| number_after(label, &assembly))
}

fn number_after(label: &str, text: &str) -> u32 {
    text.split_once(label).expect(text).1.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "takes two minutes, and needs ptxas, clang and rocm-device-libs"]
fn the_plans_of_home_cards_barely_spill() {
    let (gaming, radeon, shared_bytes) = (cards::gaming(), cards::radeon(), 64 << 10);
    for (chip, card) in [
        (
            "sm_75",
            GpuInfo {
                compute_units: 68,
                shared_bytes,
                shared_bytes_per_unit: shared_bytes,
                ..gaming.clone()
            },
        ),
        ("sm_86", gaming.clone()),
        ("sm_89", GpuInfo { compute_units: 128, l2_bytes: 72 << 20, ..gaming.clone() }),
        ("sm_120", GpuInfo { compute_units: 170, l2_bytes: 96 << 20, ..gaming }),
        ("gfx906", radeon.clone()),
        ("gfx1100", GpuInfo { compute_units: 48, fp64: Fp64::Slow, ..radeon }),
    ] {
        let usage = if chip.starts_with("sm_") { nvidia_usage } else { amd_usage };
        let exponents = [20_996_011, 82_589_933, 136_279_841, 150_000_047, 332_220_523];
        let kernels = exponents.into_iter().flat_map(|exponent| kernels_at(exponent, &card, None));
        let usages: Vec<_> = kernels.filter(iterates).map(|kernel| usage(&kernel, chip)).collect();
        let [registers, spilled] = [0, 1].map(|at| usages.iter().map(|it| it[at]).max().unwrap());
        println!("{chip}: at most {registers} registers, and {spilled} bytes spilled");
        // Clang 15 holds gfx1100 to 128 registers, which a tile of eight columns exceeds by 59.
        assert!(spilled <= if chip == "gfx1100" { 236 } else { 40 });
    }
}
