use std::path::PathBuf;

use super::Verdict;
use super::check::AuditArgs;
use crate::audit::{self, Inputs};
use crate::error::Result;

/// Find where libraries would bind to each other, or collide, in one program.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  symfence conflicts libours.a libtheirs.a
  symfence conflicts dist/ours.whl .venv/lib/python3.12/site-packages
  symfence conflicts dist/ours.whl --strict

Each argument is one party. A lone folder, wheel or tarball has its files compared with each other.")]
pub struct Args {
    /// Objects, archives, shared objects, executables, wheels, tarballs or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    audit: AuditArgs,
}

pub(super) fn run(args: Args) -> Result<Verdict> {
    let inputs = Inputs::open(&args.paths, &args.audit.exclude)?;
    args.audit.finish(audit::conflicts(&inputs)?)
}
