//! Finding the GPUs, and giving each a lasting name.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::thread;

use crate::backend::Driver;
use crate::calls::{InFlight, START_LIMIT};
use crate::{Api, Discovery, Error, GpuInfo, PciAddress, check_room, cuda, opencl};

static FOUND: [OnceLock<Discovery>; 2] = [const { OnceLock::new() }; 2];
const DRIVER_NAMES: [&str; 2] = ["the CUDA driver", "the OpenCL driver"];

/// The GPUs of every API, CUDA's first.
pub fn discover() -> Discovery {
    let mut all = Discovery::default();
    for found in Api::ALL.map(discover_api) {
        all.gpus.extend(found.gpus);
        all.problems.extend(found.problems);
    }
    all
}

/// The GPUs of one API. Only its driver is loaded, and is asked only once in a process.
pub fn discover_api(api: Api) -> Discovery {
    if FOUND[api as usize].get().is_none()
        && let Err(error) = check_room(driver_bytes())
    {
        let problem = format!("{} was not loaded: {error}", DRIVER_NAMES[api as usize]);
        return Discovery { gpus: Vec::new(), problems: vec![problem] };
    }
    let search = || {
        let _call = InFlight::begin(DRIVER_NAMES[api as usize], "listing devices", START_LIMIT);
        let mut found = driver(api).discover();
        assign_identifiers(&mut found.gpus);
        found
    };
    FOUND[api as usize].get_or_init(search).clone()
}

/// Lists the drivers' shutdown among the [`driver_calls`](crate::driver_calls), for good. A program
/// calls this as it ends, because drivers can hang in their exit handlers too.
pub fn note_exit() {
    let name = match FOUND.each_ref().map(|found| found.get().map(|found| !found.gpus.is_empty())) {
        [None, None] => return,
        [Some(true), None | Some(false)] => DRIVER_NAMES[0],
        [None | Some(false), Some(true)] => DRIVER_NAMES[1],
        _ => "a GPU driver",
    };
    InFlight::begin(name, "shutting down", START_LIMIT).until_exit();
}

/// The address space to have free before loading a driver, since some abort without it. PoCL maps
/// a compiler, and a stack for each core.
fn driver_bytes() -> usize {
    (1 << 30) + (16 << 20) * thread::available_parallelism().map_or(1, usize::from)
}

pub(crate) fn not_found(api: Api, wanted: &impl ToString) -> Error {
    let mut found = "this machine has cpu".to_owned();
    found.extend(discover().gpus.iter().map(|gpu| format!(", {gpu}")));
    found.extend(discover_api(api).problems.iter().map(|problem| format!("; {problem}")));
    Error::NotFound { device: wanted.to_string(), found }
}

pub(crate) fn driver(api: Api) -> &'static dyn Driver {
    match api {
        Api::Cuda => &cuda::Cuda,
        Api::OpenCl => &opencl::OpenCl,
    }
}

/// Devices that nothing else tells apart are numbered from the second on.
fn assign_identifiers(gpus: &mut [GpuInfo]) {
    let mut seen = HashMap::new();
    for gpu in gpus {
        let stem = format!("{}-{}", gpu.api, lasting_name(gpu));
        let count = *seen.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1);
        gpu.identifier = if count == 1 { stem } else { format!("{stem}-{count}") };
    }
}

fn lasting_name(gpu: &GpuInfo) -> String {
    if let Some(uuid) = gpu.uuid {
        let hex = format!("{:032x}", u128::from_be_bytes(uuid));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    } else if let Some(PciAddress { domain, bus, device }) = gpu.pci_address {
        format!("pci-{domain:04x}-{bus:02x}-{device:02x}")
    } else {
        let words = gpu.name.split(|c: char| !c.is_ascii_alphanumeric());
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_ascii_lowercase()
    }
}
