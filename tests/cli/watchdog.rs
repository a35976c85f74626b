//! Drivers that hang, through the real program.
#![cfg(target_os = "linux")]

use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use residuum::device::{Api, testing};

use crate::common::{Ended, Sandbox};

/// The part of CUDA's driver that comes before `cuInit`.
const CUDA_START: &str = "int cuDriverGetVersion(int *version) { *version = 12000; return 0; }";
/// Makes the process hang as it exits, in a function called `teardown`.
const AT_EXIT: &str = "int teardown(); __attribute__((destructor)) void end() { teardown(); }";

/// Starts the program on a driver whose `function` makes the file `hung` and never returns. Any
/// other OpenCL call goes to the system's library.
fn start(function: &str, more_source: &str, arguments: &str, timeout: &str) -> (Sandbox, Child) {
    let sandbox = Sandbox::new();
    let source = format!(
        "#include <fcntl.h>\n#include <unistd.h>\n{more_source}\n\
         int {function}() {{ creat(\"hung\", 0600); for (;;) pause(); }}"
    );
    fs::write(sandbox.path("driver.c"), source).unwrap();
    fs::write(sandbox.path("worktodo.txt"), "Factor=1000003,40,41\n").unwrap();
    let is_cuda = function.starts_with("cu");
    let library = sandbox.path(if is_cuda { "libcuda.so" } else { "driver.so" });
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o"]).args([&library, &sandbox.path("driver.c")]);
    compiler.args(["-Wl,--no-as-needed", "-l:libOpenCL.so.1"].iter().filter(|_| !is_cuda));
    assert!(compiler.status().unwrap().success());

    let mut command = sandbox.command(arguments);
    match is_cuda {
        true => command.env("LD_LIBRARY_PATH", sandbox.path("")),
        false => command.env("OPENCL_DYLIB_PATH", library),
    };
    let child = command.env("RESIDUUM_DRIVER_TIMEOUT", timeout).spawn().unwrap();
    (sandbox, child)
}

fn has_opencl() -> bool {
    testing::gpus().iter().any(|gpu| gpu.api == Api::OpenCl)
}

fn signal_once_hung(sandbox: &Sandbox, child: &mut Child, signal: Signal) {
    while !sandbox.path("hung").exists() && child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(20));
    }
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

#[track_caller]
fn assert_fails_with(child: Child, phrases: &[&str]) {
    let ended = Ended::from(child.wait_with_output().unwrap());
    let has_all = phrases.iter().all(|phrase| ended.stderr.contains(phrase));
    assert!(ended.status == Some(1) && has_all, "{phrases:?}: {ended:?}");
}

#[test]
fn a_cuda_driver_that_hangs_as_it_starts_is_named() {
    let runs = ["devices", "prp 521 --device cuda:0", "pi 10 --device cuda:0"]
        .map(|arguments| start("cuInit", CUDA_START, arguments, "0.5"));
    for (_sandbox, child) in runs {
        assert_fails_with(child, &["the CUDA driver has stopped answering", "listing devices"]);
    }
}

#[test]
fn any_opencl_call_that_hangs_ends_the_process() {
    if !has_opencl() {
        return;
    }
    let (prp, card) = ("prp 521 --device opencl:0", "opencl:0 (");
    let cases = [
        ("clGetDeviceIDs", "", "devices", "the OpenCL driver"),
        ("teardown", AT_EXIT, "devices", "the OpenCL driver"),
        ("clCreateContext", "", "selftest --device opencl:0", card),
        ("clEnqueueMapBuffer", "", prp, card),
        ("clBuildProgram", "", "work --once --device opencl:0", card),
        ("clGetEventInfo", "", prp, card),
    ];
    let runs = cases.map(|(function, more, arguments, _)| start(function, more, arguments, "5"));
    for ((_sandbox, child), (.., name)) in runs.into_iter().zip(cases) {
        assert_fails_with(child, &[name, "has stopped answering"]);
    }
}

#[test]
fn a_hung_call_outlives_no_stop() {
    if !has_opencl() {
        return;
    }
    let hang =
        |more| start("clCreateContext", "", &format!("prp 521 --device opencl:0 {more}"), "24");
    let (late, (sandbox, mut signalled)) = (hang("--time-limit 0.1"), hang(""));
    signal_once_hung(&sandbox, &mut signalled, Signal::SIGTERM);
    for child in [late.1, signalled] {
        assert_fails_with(child, &["has stopped answering", "after a stop was asked for"]);
    }
}

#[test]
fn a_second_signal_ends_the_process_at_once() {
    if !has_opencl() {
        return;
    }
    let (sandbox, mut child) = start("clCreateContext", "", "prp 521 --device opencl:0", "600");
    while child.try_wait().unwrap().is_none() {
        signal_once_hung(&sandbox, &mut child, Signal::SIGINT);
        thread::sleep(Duration::from_millis(600));
    }
    assert_fails_with(child, &["second signal", "opencl:0 ("]);
}

#[test]
fn a_timeout_that_is_no_time_is_refused() {
    let sandbox = Sandbox::new();
    let ended = Ended::from(
        sandbox.command("ll 521").env("RESIDUUM_DRIVER_TIMEOUT", "0").output().unwrap(),
    );
    assert!(
        ended.status == Some(2) && ended.stderr.contains("RESIDUUM_DRIVER_TIMEOUT"),
        "{ended:?}"
    );
}
