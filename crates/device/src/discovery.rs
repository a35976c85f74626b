//! Finding the GPUs, and giving each a lasting name.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::backend::Driver;
use crate::{Api, GpuInfo, PciAddress, cuda, opencl};

/// What a search for GPUs found.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// The devices. A card appears once for each API that reaches it.
    pub gpus: Vec<GpuInfo>,
    /// Why an API gave nothing, or left a device out.
    pub problems: Vec<String>,
}

impl Discovery {
    /// The real cards, each through the first API that reaches it. Processors and simulators are
    /// left out.
    pub fn cards(&self) -> Vec<GpuInfo> {
        let mut cards: Vec<GpuInfo> = Vec::new();
        for gpu in &self.gpus {
            if !gpu.is_processor && !cards.iter().any(|card| card.is_same_card(gpu)) {
                cards.push(gpu.clone());
            }
        }
        cards
    }
}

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
    static FOUND: [OnceLock<Discovery>; 2] = [const { OnceLock::new() }; 2];
    let search = || {
        let mut found = driver(api).discover();
        assign_identifiers(&mut found.gpus);
        found
    };
    FOUND[api as usize].get_or_init(search).clone()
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
