use std::path::PathBuf;

use super::{PlainFormat, Verdict, print};
use crate::audit::{self, Inputs};
use crate::error::Result;
use crate::report;

/// Show what is inside libraries: dependencies, fences, symbols, sizes and GPU code.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  symfence inspect libmha_fwd.so
  symfence inspect torch.whl --format json")]
pub struct Args {
    /// Objects, archives, shared objects, executables, wheels, tarballs or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Pass over the files and folders inside a container whose path ends in this glob
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,

    /// List every owner of symbols, not only the largest
    #[arg(long)]
    all: bool,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

pub(super) fn run(args: Args) -> Result<Verdict> {
    let inspection = audit::inspect(&Inputs::open(&args.paths, &args.exclude)?)?;
    print(&match args.format {
        PlainFormat::Text => report::inspection_text(&inspection, args.all),
        PlainFormat::Json => report::pretty_json(&inspection),
    })?;
    Ok(Verdict::Clean)
}
