//! The kernels as a large card gets them, which no device here may be able to run.

use std::io::{self, Write};
use std::process::Command;
use std::{env, fs};

use residuum_lanes::record::PtxTarget;

use super::*;

const H100: Geometry = Geometry {
    units: 132,
    sieve_threads: 1024,
    sieve_halves: 24_576,
    hard_halves: 8192,
    hard_resident: 660,
    leaves_per_launch: 1 << 31,
};

#[test]
fn kernels_assemble_without_spills() {
    let folder = tempfile::tempdir().unwrap();
    let mut kernels = record(&H100, Divider::Wide, Divider::Wide).to_vec();
    assert!(!kernels.iter().any(Kernel::uses_f64));
    kernels
        .extend(record(&H100, Divider::Float, Divider::Float).into_iter().filter(Kernel::uses_f64));
    for kernel in kernels {
        if kernel.name() == "hard_leaves" {
            assert_eq!(kernel.shared_bytes(), hard_kernels::shared_bytes(H100.hard_halves));
        }
        let ptx = kernel.to_ptx(PtxTarget { sm: 90, version: (8, 0) });
        fs::write(folder.path().join("kernel.ptx"), ptx).unwrap();
        let options = ["--warning-as-error", "--warn-on-spills", "-arch=sm_90", "kernel.ptx"];
        match Command::new("ptxas").args(options).current_dir(&folder).output() {
            Ok(ran) => assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr)),
            Err(error) => {
                assert!(env::var_os("RESIDUUM_REQUIRE_TOOLS").is_none(), "ptxas: {error}");
                let _ = writeln!(io::stderr(), "skipped assembling {}: {error}", kernel.name());
            }
        }
    }
}
