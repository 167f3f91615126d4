//! The arguments of an audit, opened: the host libraries in each, and what was passed over.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use super::{Code, Finding, Report, Skipped};
use crate::console::counted;
use crate::elf::{self, Kind, Linked, Target};
use crate::error::{Error, Result};
use crate::input::container::{self, Found, Identity, Opened, Selection};
use crate::input::{self, Library};

/// Containers that are not opened, and may well hold libraries.
const UNREAD_EXTENSIONS: &[&str] =
    &[".tar.xz", ".txz", ".tar.bz2", ".tbz2", ".tar.lz4", ".deb", ".rpm", ".7z", ".so.gz", ".a.gz"];

pub struct Inputs {
    pub(super) arguments: Vec<Argument>,
}

pub(super) struct Argument {
    pub label: Arc<str>,
    pub is_container: bool,
    pub files: Vec<HostFile>,
    pub skipped: Skipped,
    unread: Vec<String>,
}

/// An object, archive, shared object or executable for a CPU.
pub(super) struct HostFile {
    pub label: Arc<str>,
    pub library: Library,
    pub size: u64,
    pub identity: Option<Identity>,
    /// The label of the package that it is part of.
    pub package: Option<Arc<str>>,
}

impl Inputs {
    /// `excluded` are globs on the paths of files inside containers.
    pub fn open(paths: &[impl AsRef<Path>], excluded: &[String]) -> Result<Self> {
        let label = |path: &Path| (path.to_owned(), path.display().to_string());
        Self::open_as(paths.iter().map(|path| label(path.as_ref())), excluded)
    }

    /// As `open`, with a label to show in place of each path.
    pub fn open_as(
        paths: impl IntoIterator<Item = (PathBuf, String)>,
        excluded: &[String],
    ) -> Result<Self> {
        let excluded = glob_set(excluded)?;
        let is_excluded = |label: &str| !excluded.is_empty() && excluded.is_match(label);
        let selection = Selection { is_excluded: &is_excluded, is_wanted };
        let open = |(path, label): (PathBuf, String)| Argument::open(&path, label, selection);
        Ok(Self { arguments: paths.into_iter().map(open).collect::<Result<_>>()? })
    }

    /// Every file once, however many arguments lead to it, with its argument's position.
    pub(super) fn distinct_files(&self) -> Vec<(usize, &HostFile)> {
        let mut seen = HashSet::new();
        let mut files = self.files();
        files.retain(|(_, file)| file.identity.is_none_or(|identity| seen.insert(identity)));
        files
    }

    pub(super) fn files(&self) -> Vec<(usize, &HostFile)> {
        let arguments = self.arguments.iter().enumerate();
        arguments
            .flat_map(|(index, argument)| argument.files.iter().map(move |file| (index, file)))
            .collect()
    }

    /// The report of an audit that has read everything.
    pub(super) fn report<'a>(&self, mut findings: Vec<Finding<'a>>) -> Result<Report<'a>> {
        let mut report = Report::default();
        for (_, file) in self.distinct_files() {
            file.library.ensure_unchanged()?;
            report.files.push(file.label.to_string());
        }
        for argument in &self.arguments {
            report.skipped += argument.skipped;
            let unread =
                |label: &String| Finding::in_file(Code::UnreadFile, file_name(label), label);
            findings.extend(argument.unread.iter().map(unread));
        }
        if !findings.is_sorted_by_key(|finding| finding.code) {
            findings.sort_by_key(|finding| finding.code);
        }
        Ok(Report { findings, ..report })
    }
}

impl Argument {
    fn open(path: &Path, label: String, selection: Selection) -> Result<Self> {
        let mut argument = Self {
            label: label.as_str().into(),
            is_container: false,
            files: Vec::new(),
            skipped: Skipped::default(),
            unread: Vec::new(),
        };
        match container::open(path, &label, selection)? {
            Opened::File(bytes, identity) => {
                refuse_unread_container(&label, &bytes)?;
                let size = bytes.len() as u64;
                argument.take_lone(Library::from_bytes(label, bytes)?, size, identity)?;
            }
            Opened::Container(found) => argument.take_all(found)?,
        }
        Ok(argument)
    }

    fn take_lone(&mut self, library: Library, size: u64, identity: Identity) -> Result<()> {
        let cause = match Content::of(&library) {
            Content::Gpu => "is code for a GPU, which never binds to a host's symbols",
            Content::DebugInfo => "holds only debug information",
            // What is not ELF is refused by name when it is read.
            Content::Host | Content::Other => {
                let (label, identity) = (self.label.clone(), Some(identity));
                self.files.push(HostFile { label, library, size, identity, package: None });
                return Ok(());
            }
        };
        Err(Error::new(&self.label, cause, "give the host library that goes with it"))
    }

    fn take_all(&mut self, found: Vec<Found>) -> Result<()> {
        self.is_container = true;
        let packages = packages(&found);
        for Found { label, start, bytes, identity } in found {
            let size = bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
            let library =
                bytes.map(|bytes| Library::from_bytes(label.clone(), bytes)).transpose()?;
            match (library.as_ref().map(Content::of), library) {
                (Some(Content::Host), Some(library)) => {
                    let mut folders = label.rmatch_indices('/').map(|(end, _)| &label[..end]);
                    let package = folders.find_map(|folder| packages.get(folder).cloned());
                    self.files.push(HostFile {
                        label: label.into(),
                        library,
                        size,
                        identity,
                        package,
                    });
                }
                (Some(Content::Gpu), _) => self.skipped.gpu_code_objects += 1,
                _ if is_for_gpu(&start) => self.skipped.gpu_code_objects += 1,
                (content, _) => {
                    self.skipped.other_files += 1;
                    if content != Some(Content::DebugInfo) && may_hold_libraries(&label) {
                        self.unread.push(label);
                    }
                }
            }
        }
        // In place of a link, `libfoo.so` can be a linker script that names `libfoo.so.1`.
        let versioned: HashSet<_> =
            self.files.iter().filter_map(|file| Some(file.label.rsplit_once(".so.")?.0)).collect();
        self.unread
            .retain(|label| !label.strip_suffix(".so").is_some_and(|it| versioned.contains(it)));
        if self.files.is_empty() {
            let cause = format!(
                "holds no host library, object or archive, only {} and {}",
                counted(self.skipped.gpu_code_objects, "GPU code object"),
                counted(self.skipped.other_files, "other file"),
            );
            return Err(Error::new(&self.label, cause, "give the built libraries"));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Host,
    Gpu,
    DebugInfo,
    Other,
}

impl Content {
    fn of(library: &Library) -> Self {
        let members = library.members();
        let is_code = |bytes| elf::is_elf(bytes) || elf::is_bitcode(bytes);
        match members.as_slice() {
            [] => Self::Host,
            all if all.iter().all(|member| is_for_gpu(member.bytes)) => Self::Gpu,
            all if !all.iter().any(|member| is_code(member.bytes)) => Self::Other,
            [only] if !library.is_archive() => match Target::of(only.bytes) {
                Ok((_, Kind::Other)) => Self::Other,
                Ok((_, Kind::Linked)) if is_debug_info(only.bytes) => Self::DebugInfo,
                _ => Self::Host,
            },
            _ => Self::Host,
        }
    }
}

fn is_debug_info(bytes: &[u8]) -> bool {
    let lacks_symbols = |file: elf::File| {
        file.sections.iter().all(|section| section.kind() != elf::consts::SHT_DYNSYM)
    };
    elf::File::parse(bytes).is_ok_and(lacks_symbols)
        && Linked::parse(bytes).is_ok_and(|linked| linked.is_debug_info)
}

pub(super) fn is_for_gpu(start: &[u8]) -> bool {
    Target::of(start).is_ok_and(|(target, _)| target.is_gpu())
}

fn is_wanted(label: &str, start: &[u8]) -> bool {
    (elf::is_elf(start) && !is_for_gpu(start))
        || (input::is_archive(start) && !label.ends_with(".deb"))
        || (elf::is_bitcode(start) && label.ends_with(".o"))
        || file_name(label) == "manifest.json"
}

fn may_hold_libraries(label: &str) -> bool {
    let name = file_name(label).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    [".so", ".a", ".o", ".whl"].iter().chain(UNREAD_EXTENSIONS).any(|end| name.ends_with(end))
}

fn refuse_unread_container(label: &str, bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(b"\xfd7zXZ\0") || bytes.starts_with(b"BZh") {
        let cause = "is compressed with xz or bzip2, and only gzip, zstd and zip are read";
        return Err(Error::new(label, cause, "unpack it, and give the folder"));
    }
    Ok(())
}

/// The folders that hold one of our manifests and its list of hashes.
fn packages(found: &[Found]) -> HashSet<Arc<str>> {
    #[derive(Deserialize)]
    struct Manifest {
        generator: Generator,
    }
    #[derive(Deserialize)]
    struct Generator {
        name: String,
    }
    let with_hashes: HashSet<_> =
        found.iter().filter_map(|file| file.label.strip_suffix("/SHA256SUMS")).collect();
    let package = |file: &Found| {
        let folder = with_hashes.get(file.label.strip_suffix("/manifest.json")?)?;
        let manifest: Manifest = serde_json::from_slice(file.bytes.as_ref()?).ok()?;
        (manifest.generator.name == env!("CARGO_PKG_NAME")).then(|| Arc::from(*folder))
    };
    found.iter().filter_map(package).collect()
}

/// A glob matches the end of a path, or a folder on it.
fn glob_set(globs: &[String]) -> Result<GlobSet> {
    let bad = |error| Error::new("--exclude", error, "give a glob such as 'tests/*'");
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let glob = glob.trim_matches('/');
        set.add(Glob::new(&format!("**/{glob}")).map_err(bad)?);
        set.add(Glob::new(&format!("**/{glob}/**")).map_err(bad)?);
    }
    set.build().map_err(bad)
}

pub(super) fn file_name(label: &str) -> &str {
    label.rsplit('/').next().unwrap_or(label)
}

/// `libfoo` of `lib/libfoo.so.1` and of `lib/libfoo.a`.
pub(super) fn stem(label: &str) -> &str {
    let name = file_name(label);
    let name = name.split_once(".so.").map_or(name, |(stem, _)| stem);
    [".so", ".a"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}
