//! Recognises inline code that came from a library's headers, though the library never compiled it.

use foldhash::HashSet;

use crate::isolate::Row;
use crate::isolate::plan::Reason;
use crate::name::{self, Head};

#[derive(Default)]
pub struct Vocabulary<'a> {
    /// The outermost namespaces and classes in which the library defines anything.
    scopes: HashSet<&'a [u8]>,
    /// Every identifier in those definitions' names, which takes in their parameters' types.
    words: HashSet<&'a [u8]>,
}

impl<'a> Vocabulary<'a> {
    pub fn of(rows: impl Iterator<Item = &'a Row>) -> Self {
        let mut vocabulary = Self::default();
        for row in rows.filter(|row| {
            row.reason.is_export() || matches!(row.reason, Reason::Internal | Reason::Weak)
        }) {
            let Some(head) = Head::of(&row.old).filter(|head| !is_reserved(head.root())) else {
                continue;
            };
            if head.is_scope || head.parts().nth(1).is_some() {
                vocabulary.scopes.insert(head.root());
            }
            vocabulary.words.extend(identifiers(&row.old));
        }
        vocabulary
    }

    /// A second copy of a function does no harm, so one that only mentions the library counts.
    pub fn could_shape_function(&self, name: &[u8]) -> bool {
        let root = Head::of(name).map(|head| head.root()).filter(|root| !is_reserved(root));
        root.is_some_and(|root| self.words.contains(root))
            || identifiers(name).any(|word| self.scopes.contains(word))
    }

    /// A second copy of a variable is another variable, so it has to belong to the library.
    pub fn owns_variable(&self, name: &[u8]) -> bool {
        let mut scopes = identifiers(name).filter(|word| self.scopes.contains(word));
        scopes.any(|scope| name::belongs_to(name, &String::from_utf8_lossy(scope)))
    }
}

/// The length-prefixed words of a mangled name. A number that is no length can add a false one.
fn identifiers(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts = (1..name.len()).filter(|&at| name::is_mangled(name) && name[at].is_ascii_digit());
    starts.filter_map(|at| {
        let digits = name[at..].iter().take(4).take_while(|byte| byte.is_ascii_digit()).count();
        let length = str::from_utf8(&name[at..at + digits]).ok()?.parse().ok()?;
        name[at + digits..].get(..length).filter(|word| name::is_c_identifier(word))
    })
}

/// A namespace that belongs to the compiler and its runtime.
fn is_reserved(root: &[u8]) -> bool {
    root == b"std" || root.starts_with(b"__")
}
