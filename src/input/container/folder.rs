//! Walks a folder, through symbolic links, meeting each file once.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::packed::{Format, Unpacker};
use super::{Found, Identity, START_LENGTH, Selection};
use crate::error::{IoContext, Result};
use crate::input::map;

pub fn list(root: &Path, label: &str, selection: Selection) -> Result<Vec<Found>> {
    let files = walk(root, label, selection)?;
    let read: Vec<_> = files.into_par_iter().map(|file| read(file, selection)).collect();
    Ok(read.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn walk(
    root: &Path,
    label: &str,
    selection: Selection,
) -> Result<Vec<(PathBuf, String, Identity)>> {
    // A link to a folder above the root would bring in everything beside it.
    let real_root = fs::canonicalize(root).reading(label)?;
    let above = real_root.ancestors().skip(1).filter_map(|folder| fs::metadata(folder).ok());
    let mut seen: HashSet<_> = above.map(|metadata| Identity::from(&metadata)).collect();
    let mut files = Vec::new();
    let mut queue = VecDeque::from([(root.to_owned(), label.trim_end_matches('/').to_owned())]);
    while let Some((path, label)) = queue.pop_front() {
        let metadata = match fs::metadata(&path) {
            Err(_) if path.is_symlink() => continue,
            metadata => metadata.reading(&label)?,
        };
        let identity = Identity::from(&metadata);
        if !seen.insert(identity) {
            continue;
        }
        if metadata.is_file() {
            files.push((path, label, identity));
        } else if metadata.is_dir() {
            for entry in fs::read_dir(&path).and_then(sorted).reading(&label)? {
                let label = format!("{label}/{}", entry.file_name().display());
                if (selection.is_excluded)(&label) {
                    continue;
                }
                // Links come last, so that a file goes by its own name.
                match entry.file_type().reading(&label)?.is_symlink() {
                    true => queue.push_back((entry.path(), label)),
                    false => queue.push_front((entry.path(), label)),
                }
            }
        }
    }
    files.sort_by(|a, b| a.1.cmp(&b.1));
    Ok(files)
}

fn sorted(entries: fs::ReadDir) -> std::io::Result<Vec<fs::DirEntry>> {
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    Ok(entries)
}

fn read(
    (path, label, identity): (PathBuf, String, Identity),
    selection: Selection,
) -> Result<Vec<Found>> {
    let mut start = Vec::with_capacity(START_LENGTH);
    let file = File::open(&path).reading(&label)?;
    file.take(START_LENGTH as u64).read_to_end(&mut start).reading(&label)?;
    if let Some(format) = Format::of_inner(&label, &start) {
        return Unpacker::list(&map(&path)?, format, &label, selection);
    }
    let bytes = (selection.is_wanted)(&label, &start).then(|| map(&path)).transpose()?;
    Ok(vec![Found { label, start, bytes, identity: Some(identity) }])
}
