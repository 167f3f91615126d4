use clap::CommandFactory;
use clap_complete::Shell;
use serde::Serialize;

use super::{Cli, PlainFormat, Verdict};
use crate::error::Result;

/// Print a script that completes symfence's commands and options in a shell.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  symfence completions bash > ~/.local/share/bash-completion/completions/symfence
  symfence completions zsh > ~/.zfunc/_symfence
  symfence completions fish > ~/.config/fish/completions/symfence.fish")]
pub struct Args {
    /// The shell to complete in
    #[arg(ignore_case = true)]
    shell: Shell,

    /// The form of the result
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

#[derive(Serialize)]
struct Completions {
    shell: String,
    script: String,
}

pub(super) fn run(args: Args) -> Result<Verdict> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "symfence", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    args.format
        .print(&Completions { shell: args.shell.to_string(), script }, |c| c.script.clone())?;
    Ok(Verdict::Clean)
}
