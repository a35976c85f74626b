//! How users name a device.

use std::fmt;
use std::str::FromStr;

use crate::discovery::not_found;
use crate::{Api, Device, Error, GpuInfo, discover, discover_api};

/// A user's choice of devices: `auto`, `cpu`, `cuda:N`, `opencl:N`, a lasting identifier, `all`, or
/// several of these but `auto` with commas between them.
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
    /// Every real card, [once each](crate::Discovery::cards).
    All,
    /// The devices of each of these in turn. One that is named twice counts twice.
    List(Vec<Selector>),
}

/// Text that is not a [`Selector`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} names no device: use auto, cpu, cuda:N, opencl:N, a device's identifier, all, \
     or a list such as cuda:0,cuda:1"
)]
pub struct ParseSelectorError(String);

impl crate::Classify for ParseSelectorError {
    fn class(&self) -> crate::ErrorClass {
        crate::ErrorClass::Invalid
    }
}

impl Selector {
    /// The one device named, or `None` for `auto`. Naming several is an error.
    pub fn resolve(&self, threads: Option<usize>) -> Result<Option<Device>, Error> {
        let mut devices = self.resolve_each(threads)?;
        if devices.len() > 1 {
            return Err(Device::cannot_combine(&devices, "this work runs on one device"));
        }
        Ok(devices.pop())
    }

    /// The devices named, in order: none for `auto`, and otherwise at least one. `threads` is as for
    /// [`Device::cpu`].
    ///
    /// Only the named APIs' drivers are loaded, unless a device is missing: the error lists all.
    pub fn resolve_each(&self, threads: Option<usize>) -> Result<Vec<Device>, Error> {
        let find = |api, is_wanted: &dyn Fn(&GpuInfo) -> bool| {
            let gpu = discover_api(api).gpus.into_iter().find(is_wanted);
            gpu.map(|gpu| vec![Device::Gpu(gpu)]).ok_or_else(|| not_found(api, self))
        };
        match self {
            Self::Auto => Ok(Vec::new()),
            Self::Cpu => Ok(vec![Device::cpu(threads)]),
            Self::Index(api, index) => find(*api, &|gpu| gpu.index == *index),
            Self::Identifier(api, identifier) => find(*api, &|gpu| gpu.identifier == *identifier),
            Self::All => match discover().cards() {
                cards if cards.is_empty() => Err(not_found(Api::Cuda, &"that is a card")),
                cards => Ok(cards.into_iter().map(Device::Gpu).collect()),
            },
            Self::List(parts) => {
                let each = parts.iter().map(|part| part.resolve_each(threads));
                Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
            }
        }
    }
}

impl FromStr for Selector {
    type Err = ParseSelectorError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains(',') {
            let part = |part: &str| part.trim().parse().ok().filter(|part| *part != Self::Auto);
            let parts: Option<_> = text.split(',').map(part).collect();
            return parts.map(Self::List).ok_or(ParseSelectorError(text.to_owned()));
        }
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
            "all" => Ok(Self::All),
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
            Self::All => f.write_str("all"),
            Self::List(parts) => {
                f.write_str(&parts.iter().map(Self::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_print_as_they_are_written() {
        for text in ["auto", "cpu", "opencl:12", "opencl-pci-0000-03-00", "all", "cuda:0,all,cpu"] {
            assert_eq!(text.parse::<Selector>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_list_keeps_its_repeats_and_is_not_one_device() {
        let list: Selector = "cpu, CPU".parse().unwrap();
        assert_eq!(
            list.resolve_each(Some(1)).unwrap(),
            [Device::cpu(Some(1)), Device::cpu(Some(1))]
        );
        let error = list.resolve(None).unwrap_err();
        assert_eq!(error.to_string(), "cannot use cpu,cpu together: this work runs on one device");
    }

    #[test]
    fn other_text_is_refused() {
        let names =
            ["", "gpu", "cuda", "cuda:", "cuda:-1", "cuda:1e99", "cpu:0", "cudaé", "cuda-../x"];
        for text in names.into_iter().chain([",", "cpu,", "cuda:0,1", "auto,cpu"]) {
            assert_eq!(text.parse::<Selector>(), Err(ParseSelectorError(text.to_owned())));
        }
    }
}
