//! The PTX of each kernel, which no device here may be able to run.

use std::io::{self, Write};
use std::process::Command;
use std::{env, fs};

use residuum_lanes::record::PtxTarget;

use crate::gpu::Recipe;
use crate::sieve::Sieve;
use crate::{Geometry, Method, Search};

#[test]
fn kernels_assemble_without_spills() {
    let level = Search::bits(140_000_041, 75, 76).unwrap().levels().next().unwrap();
    let sieve = Sieve::for_level(&level, 256, &mut None);
    let geometry =
        Geometry { threads: 512, blocks_per_unit: 2, segment_words: 28_416, depth: 8, queues: 1 };
    let folder = tempfile::tempdir().unwrap();
    for method in Method::ALL {
        let (ladder, patterned) = (method.ladder(&level), sieve.patterned());
        let kernel = Recipe { method, ladder, is_straight: true, geometry, patterned }.record();
        assert_eq!(kernel.uses_f64(), method.uses_fp64());
        let ptx = kernel.to_ptx(PtxTarget { sm: 90, version: (8, 0) });
        fs::write(folder.path().join("kernel.ptx"), ptx).unwrap();
        let options = ["--warning-as-error", "--warn-on-spills", "-arch=sm_90", "kernel.ptx"];
        match Command::new("ptxas").args(options).current_dir(&folder).output() {
            Ok(ran) => assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr)),
            Err(error) => {
                assert!(env::var_os("RESIDUUM_REQUIRE_TOOLS").is_none(), "ptxas: {error}");
                let _ = writeln!(io::stderr(), "skipped assembling {method}: ptxas: {error}");
            }
        }
    }
}
