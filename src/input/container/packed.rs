//! Reads zip and tar files into memory and nameless temporary files, within stated limits.

use std::fmt::Display;
use std::io::{Cursor, Read, Seek, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::{Found, START_LENGTH, Selection};
use crate::error::{Error, IoContext, Result};
use crate::input::{Bytes, TarMeter};

const MAX_NESTING: usize = 4;
/// A container may unpack to this much, plus `MAX_RATIO` times its own size.
const FREE_SIZE: u64 = 256 << 20;
const MAX_RATIO: u64 = 100;
const MAX_SIZE: u64 = 64 << 30;
const TAR_BLOCK: u64 = 512;
/// Larger files go to disk.
const LARGEST_IN_MEMORY: u64 = 256 << 10;

/// Inside a container only these are opened: a `.docx` or an `.npz` is a zip too.
const EXTENSIONS: &[&str] =
    &[".whl", ".zip", ".egg", ".jar", ".conda", ".tar", ".tar.gz", ".tgz", ".tar.zst"];

#[derive(Clone, Copy)]
pub enum Format {
    Zip,
    Tar,
    TarGzip,
    TarZstd,
}

impl Format {
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [0x1f, 0x8b, ..] => Some(Self::TarGzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::TarZstd),
            [0x7f, b'E', b'L', b'F', ..] | [b'!', b'<', ..] => None,
            _ => (start.get(257..262) == Some(b"ustar")).then_some(Self::Tar),
        }
    }

    pub fn of_inner(label: &str, start: &[u8]) -> Option<Self> {
        let is_named = || EXTENSIONS.iter().any(|end| label.to_ascii_lowercase().ends_with(end));
        Self::of(start).filter(|_| is_named())
    }
}

/// One outermost container, whose allowance the containers in it share.
pub struct Unpacker<'a> {
    label: &'a str,
    selection: Selection<'a>,
    allowance: u64,
    unpacked: AtomicU64,
}

impl<'a> Unpacker<'a> {
    pub fn list(
        bytes: &[u8],
        format: Format,
        label: &'a str,
        selection: Selection<'a>,
    ) -> Result<Vec<Found>> {
        let allowance = (FREE_SIZE + MAX_RATIO * bytes.len() as u64).min(MAX_SIZE);
        Self { label, selection, allowance, unpacked: AtomicU64::new(0) }
            .unpack(bytes, format, label, 1)
    }

    fn unpack(
        &self,
        bytes: &[u8],
        format: Format,
        label: &str,
        depth: usize,
    ) -> Result<Vec<Found>> {
        if depth > MAX_NESTING {
            let cause = format!("is past the limit of {MAX_NESTING} containers inside one another");
            return Err(Error::new(label, cause, "unpack the outer ones, and give the folder"));
        }
        match format {
            Format::Zip => self.zip(bytes, label, depth),
            Format::Tar => self.tar(bytes, label, depth),
            Format::TarGzip => self.tar(flate2::bufread::MultiGzDecoder::new(bytes), label, depth),
            Format::TarZstd => {
                let decoder = ruzstd::decoding::StreamingDecoder::new(bytes);
                self.tar(decoder.map_err(|error| damaged(label, error))?, label, depth)
            }
        }
    }

    fn zip(&self, bytes: &[u8], label: &str, depth: usize) -> Result<Vec<Found>> {
        let zip =
            zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(label, error))?;
        if zip.has_duplicate_names() {
            return Err(damaged(label, "two entries have one name"));
        }
        let read = |zip: &mut zip::ZipArchive<_>, index| {
            let entry = zip.by_index(index).map_err(|error| damaged(label, error))?;
            let label = inner_label(label, entry.name_raw());
            if !entry.is_file() || (self.selection.is_excluded)(&label) {
                return Ok(Vec::new());
            }
            let size = entry.size();
            self.entry(label, entry, size, depth, || self.charge(size))
        };
        let entries: Vec<_> = (0..zip.len()).into_par_iter().map_with(zip, read).collect();
        Ok(entries.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn tar(&self, stream: impl Read, label: &str, depth: usize) -> Result<Vec<Found>> {
        let meter = TarMeter::new();
        let mut tar = meter.archive(stream);
        let mut found = Vec::new();
        for entry in tar.entries().map_err(|error| damaged(label, error))? {
            let entry = entry.map_err(|error| damaged(label, error))?;
            let (size, kind) = (entry.size(), entry.header().entry_type());
            // Wanted or not, its headers and contents have to be decompressed.
            self.charge(size.saturating_add(meter.admit(size).max(TAR_BLOCK)))?;
            let label = inner_label(label, &entry.path_bytes());
            let is_file = kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse();
            if is_file && !(self.selection.is_excluded)(&label) {
                found.extend(self.entry(label, entry, size, depth, || Ok(()))?);
            }
        }
        // Reading to the end checks a compressed stream's checksum.
        let mut rest = Vec::new();
        meter.admit(0);
        tar.into_inner().read_to_end(&mut rest).map_err(|error| damaged(label, error))?;
        if rest.is_empty() || rest.iter().any(|&byte| byte != 0) {
            return Err(damaged(label, "it does not end as a tar file does"));
        }
        Ok(found)
    }

    fn entry(
        &self,
        label: String,
        mut contents: impl Read,
        size: u64,
        depth: usize,
        charge: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Found>> {
        let mut start = Vec::new();
        let read = contents.by_ref().take(START_LENGTH as u64).read_to_end(&mut start);
        read.map_err(|error| damaged(&label, error))?;
        let format = Format::of_inner(&label, &start);
        let mut bytes = None;
        if format.is_some() || (self.selection.is_wanted)(&label, &start) {
            charge()?;
            bytes = Some(store(&label, start.as_slice().chain(contents), size)?);
        }
        match (format, bytes) {
            (Some(format), Some(bytes)) => self.unpack(&bytes, format, &label, depth + 1),
            (_, bytes) => Ok(vec![Found { label, start, bytes, identity: None }]),
        }
    }

    fn charge(&self, size: u64) -> Result<()> {
        let size = size.min(MAX_SIZE + 1);
        if self.unpacked.fetch_add(size, Ordering::Relaxed).saturating_add(size) <= self.allowance {
            return Ok(());
        }
        let cause = format!(
            "unpacks to more than its limit of {} MiB ({} MiB plus {MAX_RATIO} times its size, \
             and {} GiB at most)",
            self.allowance >> 20,
            FREE_SIZE >> 20,
            MAX_SIZE >> 30
        );
        Err(Error::new(self.label, cause, "if you trust it, unpack it and give the folder"))
    }
}

/// Reads no further than the size that was declared, and so charged.
fn store(label: &str, contents: impl Read, size: u64) -> Result<Bytes> {
    let mut contents = contents.take(size + 1);
    let mut next = |piece: &mut Vec<u8>| {
        piece.clear();
        let read = contents.by_ref().take(LARGEST_IN_MEMORY + 1).read_to_end(piece);
        read.map_err(|error| damaged(label, error))
    };
    let mut piece = Vec::with_capacity(size.min(LARGEST_IN_MEMORY) as usize + 1);
    let bytes = if next(&mut piece)? as u64 <= LARGEST_IN_MEMORY {
        Bytes::from(piece)
    } else {
        let folder = std::env::temp_dir();
        let mut file = tempfile::tempfile().writing(&folder)?;
        while !piece.is_empty() {
            file.write_all(&piece).writing(&folder)?;
            next(&mut piece)?;
        }
        file.rewind().and_then(|()| Bytes::of_file(&file)).reading(label)?
    };
    if bytes.len() as u64 != size {
        return Err(damaged(label, format!("it does not hold the {size} bytes that it declares")));
    }
    Ok(bytes)
}

fn inner_label(container: &str, name: &[u8]) -> String {
    format!("{container}/{}", String::from_utf8_lossy(name).trim_start_matches("./"))
}

fn damaged(label: &str, cause: impl Display) -> Error {
    let remedy = "build or download it again; inside a container, --exclude passes over a file";
    Error::new(label, format!("cannot be unpacked: {cause}"), remedy)
}
