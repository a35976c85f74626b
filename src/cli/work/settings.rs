//! Reads the work folder's settings as options of `work`, so that each is defined once.

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use residuum::gimps::Folder;

use super::Args;
use crate::cli::{Error, Result};

/// These say which folder is meant or what one run does, so no file may set them.
const NOT_SETTINGS: [&str; 6] = ["dir", "worker", "once", "dry-run", "time-limit", "json"];

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Configured {
    #[command(flatten)]
    args: Args,

    #[arg(long)]
    json: bool,
}

/// The arguments of `work` under a folder's settings, which the `options` of the command line overrule.
pub fn configured(folder: &Folder, options: impl IntoIterator<Item = OsString>) -> Result<Args> {
    let refusal = |reason: String| {
        Error::invalid(format!("cannot use {}: {reason}", folder.settings_file().display()))
    };
    let parse = |words: Vec<OsString>| {
        Configured::try_parse_from(words).map(|it| it.args).map_err(|error| {
            let text = error.to_string();
            let (reason, _) = text.split_once("\n\n").unwrap_or((&text, ""));
            refusal(reason.trim_start_matches("error: ").replace("'--", "'"))
        })
    };
    let command = Configured::command();
    let names = command.get_arguments().filter_map(|option| option.get_long());
    let names = Vec::from_iter(names.filter(|name| !NOT_SETTINGS.contains(name)));
    let mut words = Vec::new();
    for (key, value) in folder.read_settings()? {
        let name = key.replace('_', "-");
        if !names.contains(&name.as_str()) {
            return Err(refusal(format!(
                "`{key}` is not one of the settings {}",
                names.join(", ")
            )));
        }
        words.push(OsString::from(format!("--{name}={value}")));
    }
    // A wrong setting is named even if this run overrules it.
    words.iter().try_for_each(|word| parse(vec![word.clone()]).map(drop))?;
    parse(words.into_iter().chain(options).collect())
}
