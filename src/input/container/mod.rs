//! The files inside folders, wheels and tarballs. No name in a container ever becomes a path.

mod folder;
mod packed;

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Bytes, map};
use crate::error::{IoContext, Result};
use packed::{Format, Unpacker};

/// Enough for an ELF header, and for a tar header's magic.
const START_LENGTH: usize = 264;

pub struct Found {
    /// `dist/a.whl/a/lib.so`
    pub label: String,
    /// The file's first bytes.
    pub start: Vec<u8>,
    /// All of it, if it was wanted.
    pub bytes: Option<Bytes>,
    /// The same for every link to one file on a disk.
    pub identity: Option<Identity>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity(u64, u64);

impl From<&Metadata> for Identity {
    fn from(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

/// Which files to read.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    /// Given a label: whether to pass over the file or folder altogether.
    pub is_excluded: &'a (dyn Fn(&str) -> bool + Sync),
    /// Given a label and the file's first bytes: whether to read the rest.
    pub is_wanted: fn(&str, &[u8]) -> bool,
}

pub enum Opened {
    File(Bytes, Identity),
    Container(Vec<Found>),
}

/// Opens a file, or lists a container and the containers in it, in a fixed order.
pub fn open(path: &Path, label: &str, selection: Selection) -> Result<Opened> {
    let metadata = fs::metadata(path).reading(label)?;
    if metadata.is_dir() {
        return folder::list(path, label, selection).map(Opened::Container);
    }
    let bytes = map(path)?;
    match Format::of(&bytes) {
        Some(format) => Unpacker::list(&bytes, format, label, selection).map(Opened::Container),
        None => Ok(Opened::File(bytes, Identity::from(&metadata))),
    }
}
