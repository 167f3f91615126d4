use super::Verdict;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub(super) fn run(_: Args) -> Result<Verdict> {
    Err(Error::new("completions", "is not written yet", "use another command"))
}
