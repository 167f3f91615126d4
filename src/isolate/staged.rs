//! Outputs that are put in place together, once all of them are made and checked.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result};
use crate::input::Library;
use crate::output::{self, Staging};

pub struct Staged<'a> {
    inputs: &'a [Library],
    other_inputs: &'a [PathBuf],
    files: Vec<(Staging, PathBuf)>,
    claimed: HashSet<PathBuf>,
}

impl<'a> Staged<'a> {
    pub fn new(inputs: &'a [Library], other_inputs: &'a [PathBuf]) -> Self {
        Self { inputs, other_inputs, files: Vec::new(), claimed: HashSet::new() }
    }

    /// Where to make the file that is to become `destination`. It has the same file name.
    pub fn claim(&mut self, destination: &Path) -> Result<PathBuf> {
        let inputs = self.inputs.iter().flat_map(Library::paths);
        output::refuse_overwriting(
            destination,
            inputs.chain(self.other_inputs.iter().map(PathBuf::as_path)),
        )?;
        let staging = Staging::beside(destination)?;
        let name = destination.file_name().unwrap_or_default();
        let folder = fs::canonicalize(output::parent(destination)).writing(destination)?;
        if name.is_empty() || !self.claimed.insert(folder.join(name)) {
            return Err(Error::new(
                destination.display(),
                "is not a file of its own",
                "give each output its own name",
            ));
        }
        let path = staging.path(name);
        self.files.push((staging, destination.to_owned()));
        Ok(path)
    }

    pub fn write(&mut self, destination: &Path, contents: &str) -> Result<()> {
        fs::write(self.claim(destination)?, contents).writing(destination)
    }

    pub fn publish(self) -> Result<Vec<PathBuf>> {
        self.inputs.iter().try_for_each(Library::ensure_unchanged)?;
        let publish = |(staging, destination): (Staging, PathBuf)| {
            staging
                .publish(destination.file_name().unwrap_or_default(), &destination)
                .map(|()| destination)
        };
        self.files.into_iter().map(publish).collect()
    }
}
