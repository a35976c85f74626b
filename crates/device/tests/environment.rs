//! What depends on environment variables. Each test runs again in child processes that have them.

mod common;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use common::{THREADS, affine};
use residuum_device::{Api, Error, Launch, Queue, discover_api, testing};

/// Set in a child, to what its parent expects.
const EXPECTED: &str = "RESIDUUM_TEST_EXPECTED";

fn run_as_child(expected: &str, variables: &[(&str, &OsStr)]) {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env(EXPECTED, expected)
        .env_remove("RESIDUUM_KERNEL_CACHE")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

fn only_file_in(folder: &Path) -> PathBuf {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let [path] = paths.collect::<Vec<_>>().try_into().unwrap();
    path
}

#[test]
fn a_faulty_cache_costs_only_time() {
    let Some(gpu) = testing::gpus().into_iter().next() else { return };
    if let Ok(expected) = env::var(EXPECTED) {
        let queue = Queue::open(&gpu).unwrap();
        let program = &queue.compile(&[affine(7)]).unwrap()[0];
        assert_eq!(program.was_cached(), expected == "hit");
        let mut data = [6u32; THREADS as usize];
        let buffer = queue.upload(&data).unwrap();
        queue.run(&[Launch::new(program, 1, &[(&buffer).into(), 1u32.into()])]).unwrap();
        queue.read(&buffer, 0, &mut data).unwrap();
        return assert_eq!(data, [43; THREADS as usize]);
    }

    let folder = tempfile::tempdir().unwrap();
    let (cache, dump) = (folder.path().join("cache"), folder.path().join("dump"));
    let expect = |expected, cache: &Path| {
        let variables =
            [("RESIDUUM_CACHE_DIR", cache.as_ref()), ("RESIDUUM_DUMP_KERNELS", dump.as_ref())];
        run_as_child(expected, &variables);
    };
    expect("miss", &cache);
    expect("hit", &cache);
    assert!(fs::read_to_string(only_file_in(&dump)).unwrap().contains("affine("));

    let entry = only_file_in(&cache.join("kernels"));
    let whole = fs::read(&entry).unwrap();
    fs::write(&entry, &whole[..whole.len() / 2]).unwrap();
    expect("miss", &cache);
    expect("hit", &cache);

    run_as_child(
        "miss",
        &[("RESIDUUM_CACHE_DIR", cache.as_ref()), ("RESIDUUM_KERNEL_CACHE", "0".as_ref())],
    );
    // Not even root can make a folder inside a file.
    expect("miss", &entry);
}

#[test]
fn twin_devices_are_told_apart() {
    let pocl =
        || discover_api(Api::OpenCl).gpus.into_iter().filter(|gpu| gpu.driver.contains("Portable"));
    if env::var_os(EXPECTED).is_none() {
        if !testing::gpus().is_empty() && pocl().next().is_some() {
            run_as_child("twins", &[("POCL_DEVICES", "pthread pthread".as_ref())]);
        }
        return;
    }
    let [first, second] = pocl().collect::<Vec<_>>().try_into().unwrap();
    assert_eq!(second.identifier, format!("{}-2", first.identifier));
    assert!(!first.is_same_card(&second));

    let [first, second] = [first, second].map(|gpu| Queue::open(&gpu).unwrap());
    let free = first.free_bytes().unwrap();
    let buffer = first.allocate::<u8>(1000).unwrap();
    assert_eq!(first.free_bytes().unwrap(), free - 1000);
    assert!(matches!(second.clear(&buffer), Err(Error::InvalidRequest { .. })));

    first.clear(&buffer).unwrap();
    drop(buffer);
    assert_eq!(first.free_bytes().unwrap(), free);
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_driver_is_explained() {
    if env::var_os(EXPECTED).is_none() {
        let empty = tempfile::tempdir().unwrap();
        let variables =
            [("OCL_ICD_VENDORS", empty.path().as_ref()), ("OPENCL_DYLIB_PATH", "none".as_ref())];
        return run_as_child("nothing", &variables);
    }
    let error = "opencl:0".parse::<residuum_device::Selector>().unwrap().resolve(None).unwrap_err();
    assert!(error.to_string().starts_with("there is no device opencl:0; this machine has cpu"));
    assert!(error.to_string().contains("OpenCL: no "), "{error}");
}
