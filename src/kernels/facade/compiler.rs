//! Compiles generated sources with a library's flags, and only when something that they read changed.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::digest::sha256_of;
use crate::error::{IoContext, Result};
use crate::kernels::built::{Built, BuiltLibrary};
use crate::output;
use crate::tool::Invocation;

/// The HIP compiler with one library's flags. Its paths are relative to the build folder, which
/// keeps that folder's name out of every object.
#[derive(Clone)]
pub struct Compiler<'a> {
    built: &'a Built,
    flags: Vec<OsString>,
    language: &'static str,
}

impl<'a> Compiler<'a> {
    /// For sources that include the tree's headers.
    pub fn hip(built: &'a Built, library: &BuiltLibrary) -> Self {
        Self { built, flags: library.flags.iter().map(Into::into).collect(), language: "hip" }
    }

    /// For plain C++ that must agree with the library on the ABI.
    pub fn host(built: &'a Built, library: &BuiltLibrary) -> Self {
        let for_host = |flag: &&String| !flag.starts_with("--offload-") && !flag.starts_with("-g");
        let flags = library.flags.iter().filter(for_host).map(Into::into).collect();
        // The GNU dialect has macros, such as `linux`, that would break a consumer's include.
        Self { built, flags, language: "c++" }.with(["-std=gnu++17", "-fPIC", "-w"])
    }

    pub fn with(mut self, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.flags.extend(flags.into_iter().map(|flag| flag.as_ref().to_owned()));
        self
    }

    pub fn write(&self, path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
        output::write(&self.built.folder.join(path), contents)
    }

    /// Also records, for `product`'s cache entry, the files that it reads.
    pub fn invocation(&self, source: &Path, product: &Path) -> Invocation {
        Invocation::new(&self.built.toolchain.compiler)
            .current_dir(&self.built.folder)
            .args(&self.flags)
            .args(["-MD", "-MT", "product", "-MF"])
            .arg(product.with_extension("d"))
            .args(["-x", self.language])
            .arg(source)
    }

    /// Compiles `source` to `object`, and returns that file's absolute path.
    pub fn object(&self, source: &Path, object: &Path, remedy: &str) -> Result<PathBuf> {
        // A hipcc may read any source as HIP, and by default names a symbol after its absolute path.
        let id = format!("-cuid={}", &sha256_of(source.as_os_str().as_bytes())[..16]);
        self.cached(object, &format!("{source:?} {id}"), || {
            let compile = self.invocation(source, object).args([&id, "-Qunused-arguments"]);
            compile.args(["-c", "-o"]).arg(object).run(remedy).map(drop)
        })
    }

    /// Has `make` write `product` unless it is up to date, and returns its absolute path.
    pub fn cached(
        &self,
        product: &Path,
        key: &str,
        make: impl FnOnce() -> Result<()>,
    ) -> Result<PathBuf> {
        let product = self.built.folder.join(product);
        let stamp = product.with_extension("stamp");
        let recorded = fs::read_to_string(&stamp).ok();
        if recorded.is_none() || recorded != self.fingerprint(&product, key) {
            // An interrupted `make` must not leave a product that passes for whole.
            output::write(&stamp, "")?;
            make()?;
            let fingerprint = self.fingerprint(&product, key).unwrap_or_default();
            fs::write(&stamp, fingerprint).writing(&stamp)?;
        }
        Ok(product)
    }

    fn fingerprint(&self, product: &Path, key: &str) -> Option<String> {
        let (version, compiler) = (env!("CARGO_PKG_VERSION"), &self.built.toolchain.identity);
        let mut state = format!("{version} {compiler} {:?} {key}", self.flags).into_bytes();
        let dependencies = prerequisites(&fs::read(product.with_extension("d")).ok()?);
        for path in dependencies.iter().map(PathBuf::as_path).chain([product]) {
            let file = self.built.folder.join(path).metadata().ok()?;
            state.extend(path.as_os_str().as_bytes());
            state.extend(
                format!(" {} {} {}\n", file.len(), file.mtime(), file.mtime_nsec()).bytes(),
            );
        }
        Some(sha256_of(&state))
    }
}

/// The files in a make rule as clang writes one.
fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let mut words = vec![Vec::new()];
    let mut rest = rule;
    while let Some(word) = words.last_mut() {
        rest = match rest {
            [] => break,
            [b'\\', byte @ (b' ' | b'#'), after @ ..] | [b'$', byte @ b'$', after @ ..] => {
                word.push(*byte);
                after
            }
            [b'\\', b'\n', after @ ..] | [b' ' | b'\n', after @ ..] => {
                words.push(Vec::new());
                after
            }
            [byte, after @ ..] => {
                word.push(*byte);
                after
            }
        };
    }
    let files = words.into_iter().filter(|word| !word.is_empty() && word != b"product:");
    files.map(|word| OsString::from_vec(word).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_read_with_its_escapes() {
        let files = prerequisites(b"product: a\\ b.h \\\n  c$$:\\#.h\n");
        assert_eq!(files, [Path::new("a b.h"), Path::new("c$:#.h")]);
    }
}
