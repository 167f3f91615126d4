//! Installs a package's headers.

use std::path::PathBuf;

use super::contents::Headers;
use super::layout::Identity;
use super::template::fill;
use super::tree::Tree;
use crate::console;
use crate::error::Result;
use crate::input;
use crate::isolate::Header;

const EXTENSIONS: [&str; 6] = ["h", "hh", "hpp", "hxx", "h++", "cuh"];

/// `renames` has, for each library, what maps its exports' usual names to the new ones.
pub fn write(
    tree: &Tree,
    identity: &Identity,
    headers: &Headers,
    renames: &[&Header],
) -> Result<()> {
    let installer = Installer { tree, identity };
    match headers {
        Headers::Facade(files) => {
            files.iter().try_for_each(|(name, text)| installer.put(name, text))
        }
        Headers::Original(files) => installer.originals(files, renames),
    }
}

struct Installer<'a> {
    tree: &'a Tree,
    identity: &'a Identity,
}

impl Installer<'_> {
    fn put(&self, name: &str, text: impl AsRef<[u8]>) -> Result<()> {
        self.tree.write(&format!("{}/{name}", self.identity.include_folder()), text)
    }

    fn originals(&self, files: &[(String, PathBuf)], renames: &[&Header]) -> Result<()> {
        let macros: String = renames.iter().map(|one| one.macros.as_str()).collect();
        let labels: String = renames.iter().map(|one| one.labels.as_str()).collect();
        renames.iter().flat_map(|one| &one.warning).for_each(console::warn);

        let (stem, version) = (self.identity.stem(), &self.identity.version);
        let numbers = [version.major(), version.minor(), version.patch()].map(|n| n.to_string());
        let values = [
            ("PREFIX", &*stem.to_uppercase()),
            ("VERSION", &version.to_string()),
            ("MAJOR", &numbers[0]),
            ("MINOR", &numbers[1]),
            ("PATCH", &numbers[2]),
            ("MACROS", &macros),
            ("LABELS", &labels),
        ];
        let (c_names, cxx_names) = (format!("{stem}_names.h"), format!("{stem}_cxx_names.h"));
        self.put(&c_names, fill(include_str!("templates/names.h"), &values))?;

        // Labels repeat the declarations of all headers, so only a sole header can end with them.
        let is_sole = files.iter().filter(|(name, _)| is_header(name)).count() == 1;
        if !labels.is_empty() {
            self.put(&cxx_names, fill(include_str!("templates/cxx_names.h"), &values))?;
            if !is_sole {
                console::warn(format!(
                    "to call the C++ exports, users include <{}/{cxx_names}> after the library's \
                     headers, or run `symfence adopt` on their objects",
                    self.identity.namespace
                ));
            }
        }
        for (name, file) in files {
            let text = input::map(file)?;
            if !is_header(name) {
                self.put(name, &*text)?;
                continue;
            }
            let up = "../".repeat(name.matches('/').count());
            let before = format!("#include \"{up}{c_names}\"\n#line 1\n");
            let after = (is_sole && !labels.is_empty())
                .then(|| format!("\n\n#include \"{up}{cxx_names}\"\n"));
            // Compilers accept a byte-order mark only at the very start.
            let body = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
            self.put(
                name,
                [before.as_bytes(), body, after.unwrap_or_default().as_bytes()].concat(),
            )?;
        }
        Ok(())
    }
}

fn is_header(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&&*end.to_ascii_lowercase()))
}
