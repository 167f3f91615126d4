//! What a build hands to the later steps.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::folder::BuildFolder;
use super::toolchain::Toolchain;
use crate::error::{Error, Result};
use crate::name::Namespace;
use crate::policy::aiter::Architecture;
use crate::policy::recipe::Label;
use crate::policy::selection::Selection;
use crate::policy::{Api, Placement};

/// Every path in here is absolute, except those inside compile flags.
pub struct Built {
    /// The build folder. Compile flags hold paths relative to it, so compilers must run in it.
    pub folder: PathBuf,
    pub source: Source,
    pub toolchain: Toolchain,
    pub architectures: Vec<Architecture>,
    pub libraries: Vec<BuiltLibrary>,
    /// Keeps other runs out of the folder.
    pub(super) workspace: BuildFolder,
}

#[derive(Clone, Debug, Serialize)]
pub struct Source {
    /// The build folder's copy of the recipe's inputs.
    #[serde(skip)]
    pub root: PathBuf,
    /// The whole tree, where the source is a folder.
    #[serde(skip)]
    pub checkout: Option<PathBuf>,
    /// The pinned release, a wheel's file name, or `folder`. Never a path.
    pub origin: String,
    pub version: Option<String>,
    /// Of the names and contents of the recipe's inputs, so the same for a wheel and its unpacked
    /// copy. Libraries are stamped with it.
    pub sha256: String,
    pub wheel_sha256: Option<String>,
    /// The tree's terms, as an SPDX expression.
    pub license: Option<String>,
    /// Each project's name, and its licence.
    #[serde(skip)]
    pub licenses: Vec<(String, PathBuf)>,
}

pub struct BuiltLibrary {
    /// `fwd`
    pub name: Namespace,
    pub file: LibraryFile,
    pub enable_ck: bool,
    /// All that `hipcc` needs to compile against the API's header, when run in the build folder.
    /// They hold no absolute path.
    pub flags: Vec<String>,
    /// What the compiler refused.
    pub dropped_flags: Vec<String>,
    pub api: Api,
    pub code_objects: Option<CodeObjects>,
    pub serves: Vec<Served>,
}

pub enum LibraryFile {
    Archive(PathBuf),
    /// Only ever prebuilt.
    Shared(PathBuf),
}

impl LibraryFile {
    pub fn path(&self) -> &Path {
        match self {
            Self::Archive(path) | Self::Shared(path) => path,
        }
    }

    /// The file, if its symbols can be renamed.
    pub fn archive(&self) -> Result<&Path> {
        match self {
            Self::Archive(path) => Ok(path),
            Self::Shared(path) => Err(Error::new(
                path.display(),
                "a prebuilt .so can be checked and linked against, but not renamed or made static",
                "prebuild the .a: `AITER_BUILD_STATIC=1 symfence build POLICY`",
            )),
        }
    }
}

/// The assembly kernels that a library loads at run time.
pub struct CodeObjects {
    /// The environment variable in which the library looks for a set's folder.
    pub variable: String,
    pub placement: Placement,
    pub sets: Vec<CodeObjectSet>,
}

pub struct CodeObjectSet {
    pub architecture: Architecture,
    pub folder: PathBuf,
    pub files: Vec<CodeObject>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CodeObject {
    /// Relative to the set's folder: `fmha_v3_fwd/MI300/fwd_hd128_bf16.co`.
    pub name: String,
    pub sha256: String,
}

/// The calls that one family of kernels answers.
#[derive(Clone, Debug, Serialize)]
pub struct Served {
    pub kernels: Label,
    pub architectures: Vec<Architecture>,
    /// Each stands for every combination of its values.
    pub shapes: Vec<Selection>,
    /// A raw filter, which may narrow the shapes in ways that they do not show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
}
