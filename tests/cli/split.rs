//! One test over two devices, which PoCL makes of the processor.

use residuum::device::testing::gpus;

use crate::common::{Ended, Sandbox};

fn run(sandbox: &Sandbox, arguments: &str) -> Ended {
    let mut command = sandbox.command(&format!("{arguments} --engine fft --json"));
    command.env("POCL_DEVICES", "pthread pthread").output().unwrap().into()
}

#[test]
fn two_devices_give_the_same_residues_and_resume_from_one() {
    let Some(pocl) = gpus().into_iter().find(|gpu| gpu.driver.starts_with("Portable")) else {
        return;
    };
    let (one, both) = (pocl.label(), format!("{},opencl:{}", pocl.label(), pocl.index + 1));
    let sandbox = Sandbox::new();
    let probed = run(&sandbox, &format!("ll 1009 --iterations 100 --device {both}")).json();
    assert_eq!([&probed["res64"], &probed["device"]], ["ea212138e5a9ada1", &both]);

    let test = "prp 509 --proof-power 2";
    let begun = run(&sandbox, &format!("{test} --time-limit 0 --device {one}"));
    assert_eq!(begun.status, Some(75), "{begun:?}");
    let ended = run(&sandbox, &format!("{test} --device {both}"));
    assert!(ended.stderr.contains("resuming") && !ended.stderr.contains("warning"), "{ended:?}");
    let (split, whole) = (ended.json(), Sandbox::new().json(test));
    for field in ["/res64", "/proof/md5", "/errors"] {
        assert_eq!(split.pointer(field).unwrap(), whole.pointer(field).unwrap());
    }
}
