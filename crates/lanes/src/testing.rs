//! Outside compilers, for the tests of this workspace.
//!
//! Each function panics if its tool fails, and gives `None` if it is not installed, unless
//! `RESIDUUM_REQUIRE_TOOLS` is set.

use std::io::{ErrorKind, Write};
use std::process::Command;

/// Runs the first of `programs` that is installed on a file holding `input`, and gives what it
/// wrote: to `output` in the same folder, or else to standard output.
pub fn run(programs: &[&str], arguments: &str, input: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input"), input).unwrap();
    for program in programs {
        let mut command = Command::new(program);
        command.current_dir(&folder).args(arguments.split(' ')).arg("input");
        let done = match command.output() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            done => done.unwrap(),
        };
        let errors = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.success(), "{program} {arguments}: {errors}");
        return Some(std::fs::read(folder.path().join("output")).unwrap_or(done.stdout));
    }
    is_installed(programs[0], false);
    None
}

/// Gives back `found`, having said that the calling test is skipped if `tool` was not.
pub fn is_installed(tool: &str, found: bool) -> bool {
    if !found {
        assert!(std::env::var_os("RESIDUUM_REQUIRE_TOOLS").is_none(), "{tool} is not installed");
        // Straight to the stream, which the test harness does not capture.
        let _ = writeln!(std::io::stderr(), "skipped: {tool} is not installed");
    }
    found
}

/// The machine code of `ptx` for `sm`, from NVIDIA's assembler.
pub fn assemble(ptx: impl AsRef<[u8]>, sm: u32) -> Option<Vec<u8>> {
    run(&["ptxas"], &format!("--warning-as-error -arch=sm_{sm} -o output"), ptx)
}

/// The assembly of OpenCL C `source`, given clang's options for a target.
pub fn clang(source: &str, target: &str) -> Option<Vec<u8>> {
    let options = "-x cl -cl-std=CL1.2 -Xclang -finclude-default-header -O2 -Werror -S -o output";
    run(&["clang", "clang-15"], &format!("{options} {target}"), source)
}

/// The assembly of OpenCL C `source` for an AMD card such as `gfx906`.
pub fn compile_for_amd(source: &str, card: &str) -> Option<Vec<u8>> {
    clang(source, &format!("-target amdgcn-amd-amdhsa -mcpu={card} -nogpulib"))
}
