//! How users name a device.

use std::fmt;
use std::str::FromStr;

use crate::{Api, Device, Error, GpuInfo, discover, discover_api};

/// A user's choice of device: `auto`, `cpu`, `cuda:N`, `opencl:N`, or a lasting identifier.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selector {
    /// Whichever suits the job.
    #[default]
    Auto,
    /// The host's processor.
    Cpu,
    /// A device by its place among an API's.
    Index(Api, usize),
    /// A device by its whole [`identifier`](Device::identifier), which begins with its API.
    Identifier(Api, String),
}

/// Text that is no [`Selector`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} names no device: use auto, cpu, cuda:N, opencl:N or a device's identifier")]
pub struct ParseSelectorError(String);

impl Selector {
    /// The device named, or `None` for `auto`. `threads` is as for [`Device::cpu`].
    ///
    /// Only the named API's driver is loaded, unless the device is missing: the error lists all.
    pub fn resolve(&self, threads: Option<usize>) -> Result<Option<Device>, Error> {
        let find = |api, is_wanted: &dyn Fn(&GpuInfo) -> bool| {
            let gpu = discover_api(api).gpus.into_iter().find(is_wanted);
            gpu.map(|gpu| Some(Device::Gpu(gpu))).ok_or_else(|| not_found(api, self))
        };
        match self {
            Self::Auto => Ok(None),
            Self::Cpu => Ok(Some(Device::cpu(threads))),
            Self::Index(api, index) => find(*api, &|gpu| gpu.index == *index),
            Self::Identifier(api, identifier) => find(*api, &|gpu| gpu.identifier == *identifier),
        }
    }
}

pub(crate) fn not_found(api: Api, wanted: &impl ToString) -> Error {
    let mut found = "this machine has cpu".to_owned();
    found.extend(discover().gpus.iter().map(|gpu| format!(", {gpu}")));
    found.extend(discover_api(api).problems.iter().map(|problem| format!("; {problem}")));
    Error::NotFound { device: wanted.to_string(), found }
}

impl FromStr for Selector {
    type Err = ParseSelectorError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lower = text.to_ascii_lowercase();
        let within = |api: Api| match lower.strip_prefix(&api.to_string())?.split_at_checked(1)? {
            (":", index) => Some(Self::Index(api, index.parse().ok()?)),
            ("-", name) if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => {
                Some(Self::Identifier(api, lower.clone()))
            }
            _ => None,
        };
        match lower.as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            _ => Api::ALL.into_iter().find_map(within).ok_or(ParseSelectorError(text.to_owned())),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Index(api, index) => write!(f, "{api}:{index}"),
            Self::Identifier(_, identifier) => f.write_str(identifier),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_print_as_they_are_written() {
        for text in ["auto", "cpu", "cuda:0", "opencl:12", "opencl-pci-0000-03-00"] {
            assert_eq!(text.parse::<Selector>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in
            ["", "gpu", "cuda", "cuda:", "cuda:-1", "cuda:1e99", "cpu:0", "cudaé", "cuda-../x"]
        {
            assert_eq!(text.parse::<Selector>(), Err(ParseSelectorError(text.to_owned())));
        }
    }
}
