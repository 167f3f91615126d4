//! A package's facade: standalone headers that declare the API in the package's namespace, and for
//! each library a member that forwards to the tree's functions.

pub(super) mod compiler;
mod declarations;
mod defaults;
mod header;
mod interface;
mod mirror;
mod package_tests;
mod probe;
mod read;
mod spelling;
mod survey;
pub(super) mod symbols;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::PathBuf;

use rayon::prelude::*;

use super::built::{Built, BuiltLibrary};
use super::code_objects;
use crate::error::{Error, Result};
use crate::name::Namespace;
use crate::output;
use crate::policy::Version;
use compiler::Compiler;
use declarations::Declarations;
use header::Writer;
use mirror::Mirror;
use symbols::Symbols;

pub use interface::Interface;
pub use package_tests::{Label, TestSource};

/// The three parts of `NS-mha-VERSION`.
#[derive(Clone)]
pub struct Identity {
    pub namespace: Namespace,
    pub name: Namespace,
    pub version: Version,
}

pub struct Facade {
    /// The name and text of each file of `include/NS/`.
    pub headers: Vec<(String, String)>,
    /// In the order of the built libraries.
    pub libraries: Vec<LibraryFacade>,
    pub tests: Vec<TestSource>,
}

pub struct LibraryFacade {
    /// To be isolated together with the library's members.
    pub objects: Vec<PathBuf>,
    /// Qualified names, such as `te::mha_fwd`.
    pub exports: Vec<String>,
    /// Imports of the library, and the functions in `objects` that take their place.
    pub redirects: Vec<(String, String)>,
    /// Where a file goes inside the package's `lib/`, and where it is now.
    pub installed: Vec<(PathBuf, PathBuf)>,
    pub interface: Interface,
}

impl Identity {
    /// `mha_fwd.h`
    pub(super) fn header(&self, library: &str) -> String {
        format!("{}_{library}.h", self.name)
    }

    /// `TE_MHA`
    pub(super) fn macro_prefix(&self) -> String {
        format!("{}_{}", self.namespace, self.name).to_ascii_uppercase()
    }

    /// Where its generated files are, inside the build folder. Headers are in `include/NS/` there.
    pub(super) fn work_folder(&self) -> PathBuf {
        format!("facade/packages/{}-{}", self.namespace, self.name).into()
    }
}

impl Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.namespace, self.name, self.version)
    }
}

/// The facade of a package, with its code objects made private to it.
pub fn generate(built: &Built, identity: &Identity) -> Result<Facade> {
    let symbols = Symbols::of_each(built)?;
    let mut facade = forward(built, &symbols, identity)?;
    let each = built.libraries.par_iter().zip(&symbols);
    let loaders: Vec<_> = each
        .map(|(library, symbols)| code_objects::loader(built, library, symbols, identity))
        .collect();
    for (library, loader) in facade.libraries.iter_mut().zip(loaders) {
        if let Some(loader) = loader? {
            library.objects.push(loader.object);
            (library.redirects, library.installed) = (loader.redirects, loader.installed);
        }
    }
    Ok(facade)
}

/// The headers and the forwarding members alone.
pub(super) fn forward(built: &Built, symbols: &[Symbols], identity: &Identity) -> Result<Facade> {
    refuse_taken_namespace(built, &identity.namespace)?;
    let surveys: Vec<_> = (built.libraries.par_iter().zip(symbols))
        .map(|(library, symbols)| {
            Ok((library.name.to_string(), survey::declarations(built, library, symbols)?))
        })
        .collect();
    let surveys = surveys.into_iter().collect::<Result<Vec<_>>>()?;
    let mirror = Mirror::new(&surveys)?;
    let headers = Writer::new(&mirror, identity).headers();
    let include = identity.work_folder().join("include").join(identity.namespace.as_str());
    for (name, text) in &headers {
        output::write(&built.folder.join(&include).join(name), text)?;
    }
    let libraries: Vec<_> = (built.libraries.par_iter().zip(&surveys))
        .map(|(library, (_, declarations))| {
            forwarder(built, library, declarations, &mirror, identity)
        })
        .collect();
    let libraries = libraries.into_iter().collect::<Result<_>>()?;
    Ok(Facade { headers, libraries, tests: package_tests::all(built, &mirror, identity)? })
}

/// In the tree's own namespace, a forwarder could have the symbol of the function that it calls.
fn refuse_taken_namespace(built: &Built, namespace: &Namespace) -> Result<()> {
    let functions = built.libraries.iter().flat_map(|library| &library.api.functions);
    let scopes = functions.filter_map(|function| Some(function.as_str().split_once("::")?.0));
    if scopes.chain(["std"]).any(|taken| taken == namespace.as_str()) {
        let cause = "is already the namespace of the API or of C++'s library";
        return Err(Error::new(namespace, cause, "give the package a namespace of its own"));
    }
    Ok(())
}

fn forwarder(
    built: &Built,
    library: &BuiltLibrary,
    declarations: &Declarations,
    mirror: &Mirror,
    identity: &Identity,
) -> Result<LibraryFacade> {
    let name = library.name.as_str();
    let compiler = Compiler::host(built, library);
    let source = identity.work_folder().join(format!("facade_{name}.cxx"));
    compiler.write(&source, Writer::new(mirror, identity).forwarder(name, declarations))?;
    let remedy = "choose a namespace that is no keyword, macro or C function; if a static assertion \
                  failed, the facade cannot repeat that type's layout, so take its function out of `api`";
    let object = compiler.object(&source, &source.with_extension("o"), remedy)?;
    let names =
        declarations.functions.iter().map(|f| format!("{}::{}", identity.namespace, f.name));
    Ok(LibraryFacade {
        objects: vec![object],
        exports: names.collect::<BTreeSet<_>>().into_iter().collect(),
        redirects: Vec::new(),
        installed: Vec::new(),
        interface: Interface::new(mirror, name, declarations),
    })
}
