//! Installs a package's headers.

use std::collections::HashSet;
use std::path::PathBuf;

use super::contents::Headers;
use super::layout::Identity;
use super::tree::Tree;
use crate::console;
use crate::error::Result;
use crate::input;
use crate::isolate::Header;
use crate::template::fill;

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
            ("NAME", self.identity.name.as_str()),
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
        let names = files.iter().map(|(name, _)| name.as_str()).collect();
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
            let body = include_siblings_by_path(body, name, &up, &names);
            self.put(
                name,
                [before.as_bytes(), &body, after.unwrap_or_default().as_bytes()].concat(),
            )?;
        }
        Ok(())
    }
}

/// Found through `-I`, the sibling could be another release's, and bring that release's names.
fn include_siblings_by_path(text: &[u8], own: &str, up: &str, names: &HashSet<&str>) -> Vec<u8> {
    let folder = &own[..own.rfind('/').map_or(0, |slash| slash + 1)];
    let rewritten = |line: &[u8]| {
        let line = str::from_utf8(line).ok()?;
        let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
        let (name, rest) = operand.trim_start().strip_prefix(['<', '"'])?.split_once(['>', '"'])?;
        let is_beside =
            operand.trim_start().starts_with('"') && names.contains(&*format!("{folder}{name}"));
        let is_sibling = name != own && !is_beside && names.contains(name);
        is_sibling.then(|| format!("#include \"{up}{name}\"{rest}").into_bytes())
    };
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines.flat_map(|line| rewritten(line).unwrap_or_else(|| line.to_vec())).collect()
}

fn is_header(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&&*end.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_includes_that_would_search_for_a_sibling_are_rewritten() {
        let names = HashSet::from(["lib/a.h", "lib/b.h", "b.h"]);
        for (line, expected) in [
            (" # include <lib/b.h> // why\r\n", "#include \"../lib/b.h\" // why\r\n"),
            ("#include\"lib/b.h\"", "#include \"../lib/b.h\""),
            ("#include \"b.h\"", "#include \"b.h\""),
            ("#include <stdio.h>", "#include <stdio.h>"),
            ("#include_next <b.h>", "#include_next <b.h>"),
        ] {
            let text = include_siblings_by_path(line.as_bytes(), "lib/a.h", "../", &names);
            assert_eq!(String::from_utf8(text).unwrap(), expected);
        }
    }
}
