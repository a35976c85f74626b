//! `residuum generate`: the manual and completions, from the definitions that give `--help`.

use std::fs;
use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use super::console::Console;
use super::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    product: Product,
}

#[derive(clap::Subcommand)]
enum Product {
    /// Write residuum.1, and a page for each command, into a folder
    Manual {
        /// The folder, such as ~/.local/share/man/man1
        dir: PathBuf,
    },
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: Shell,
    },
}

pub fn run(args: &Args, console: &Console) -> Result {
    let mut command = Cli::command();
    match &args.product {
        Product::Manual { dir } => fs::create_dir_all(dir)
            .and_then(|()| clap_mangen::generate_to(command, dir))
            .map_err(|error| Error::failed(format!("cannot write in {}: {error}", dir.display()))),
        Product::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
            console.print(String::from_utf8_lossy(&script).trim_end())
        }
    }
}
