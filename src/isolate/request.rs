//! What a caller asks of `isolate`, and what it gets back.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{Header, Row};
use crate::elf::Stamp;
use crate::name::{Fence, Namespace, Pattern};

pub struct Request {
    /// Archives and objects, which become one library.
    pub inputs: Vec<PathBuf>,
    /// Each ends in `.a`, or in `.so` and any version numbers.
    pub outputs: Vec<PathBuf>,
    /// What C exports start with. C++ exports that are in it keep their names.
    pub namespace: Namespace,
    pub fence: Fence,
    pub exports: Vec<Pattern>,
    pub keep: Vec<Pattern>,
    pub fence_imports: Vec<Pattern>,
    /// Imports, each with the library's own function that every other member is to call instead.
    pub redirects: Vec<(String, String)>,
    /// So that a library which vendors the archive does not export them again.
    pub hide_archive_exports: bool,
    /// Added as a last member. One with a source hash takes the place of the input's stamp members.
    pub stamp: Option<Stamp>,
    pub shared: SharedOptions,
    pub map: Option<PathBuf>,
    pub header: Option<PathBuf>,
    /// Fills [`Outcome::header`] even if no header file is asked for.
    pub wants_header: bool,
}

#[derive(Default)]
pub struct SharedOptions {
    /// By default, the system's C or C++ compiler, as the members need.
    pub driver: Option<PathBuf>,
    /// For `-fuse-ld=`.
    pub linker: Option<String>,
    pub soname: Option<String>,
    /// Ends the default SONAME, and gives the exports the symbol version `NAMESPACE_MAJOR`.
    pub major_version: Option<u64>,
    /// In place of that symbol version.
    pub symbol_version: Option<String>,
    /// They follow the members on the driver's command line.
    pub link_args: Vec<OsString>,
    pub no_undefined: bool,
    /// Moves debug information to `OUTPUT.debug`.
    pub split_debug: bool,
    /// Puts a link named as the SONAME beside an output of another name, so that programs can run.
    pub link_soname: bool,
}

pub struct Outcome {
    pub members: usize,
    /// How many names have the fence and are hidden.
    pub fenced: usize,
    pub exports: Vec<Row>,
    /// Definitions that every copy in a process shares.
    pub left: Vec<Row>,
    pub header: Option<Header>,
    /// Every file written.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Request {
    /// A request with no exports and no options.
    pub fn new(inputs: Vec<PathBuf>, outputs: Vec<PathBuf>, namespace: Namespace) -> Self {
        Self {
            inputs,
            outputs,
            fence: Fence::new(&namespace),
            namespace,
            exports: Vec::new(),
            keep: Vec::new(),
            fence_imports: Vec::new(),
            redirects: Vec::new(),
            hide_archive_exports: false,
            stamp: None,
            shared: SharedOptions::default(),
            map: None,
            header: None,
            wants_header: false,
        }
    }
}
