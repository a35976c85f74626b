//! `residuum export`: the word arithmetic as one header.

use residuum::word::export::{Dialect, OpenClTarget, header};
use serde_json::json;

use super::console::Console;
use super::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The language of the kernels that will include it
    language: Language,

    /// Use inline PTX in OpenCL, for the carry flag; only NVIDIA's compiler takes it
    #[arg(long)]
    nvidia: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Cuda,
    Opencl,
}

pub fn run(&Args { language, nvidia }: &Args, console: &Console) -> Result {
    let text = header(match language {
        Language::Cuda if nvidia => {
            return Err(Error::invalid("--nvidia is only for `export opencl`"));
        }
        Language::Cuda => Dialect::Cuda,
        Language::Opencl => Dialect::OpenCl(OpenClTarget { nvidia }),
    });
    console.result(text.trim_end(), &json!({ "header": text }))
}
