//! The `prebuilt` section of a policy: archives that something else built.

use std::path::PathBuf;

use serde::Deserialize;

use crate::name::{Namespace, Pattern};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prebuilt {
    pub libraries: Vec<PrebuiltLibrary>,
    /// A file goes to `include/NS/`, and so do the contents of a folder.
    #[serde(default)]
    pub headers: Vec<PathBuf>,
    /// The compiler that links the shared objects: a name on `PATH`, or a path.
    pub driver: Option<PathBuf>,
    /// An SPDX expression.
    pub license: Option<String>,
    #[serde(default)]
    pub license_files: Vec<PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PrebuiltLibrary {
    /// Needed when there are several.
    pub name: Option<Namespace>,
    pub inputs: Vec<PathBuf>,
    pub exports: Vec<Pattern>,
    #[serde(default)]
    pub keep: Vec<Pattern>,
    #[serde(default)]
    pub fence_imports: Vec<Pattern>,
    /// For the shared object's link. Each `-lNAME` is passed on to users of the archive.
    #[serde(default)]
    pub link_flags: Vec<String>,
}
