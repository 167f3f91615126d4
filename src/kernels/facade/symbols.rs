//! What a plain library really defines of its API, and which C functions it calls.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::read::is_symbol_of;
use crate::elf::{Linked, Object, Symbol};
use crate::error::Result;
use crate::input::{self, Library};
use crate::kernels::built::{Built, BuiltLibrary, LibraryFile};
use crate::policy::Api;

#[derive(Default)]
pub struct Symbols {
    /// Every overload of the API's functions.
    pub defined: BTreeSet<String>,
    c_imports: BTreeSet<Vec<u8>>,
}

impl Symbols {
    pub fn of_each(built: &Built) -> Result<Vec<Self>> {
        let read: Vec<_> = built.libraries.par_iter().map(Self::of).collect();
        read.into_iter().collect()
    }

    fn of(library: &BuiltLibrary) -> Result<Self> {
        let mut symbols = Self::default();
        match &library.file {
            LibraryFile::Archive(path) => {
                for member in Library::open(path)?.members() {
                    let object = Object::parse(member.bytes).map_err(|fault| fault.at(member))?;
                    object.globals().for_each(|(_, symbol)| symbols.add(symbol, &library.api));
                    member.release();
                }
            }
            LibraryFile::Shared(path) => {
                let bytes = input::map(path)?;
                let linked = Linked::parse(&bytes).map_err(|fault| fault.at(path.display()))?;
                linked.symbols.iter().for_each(|entry| symbols.add(&entry.symbol, &library.api));
            }
        }
        Ok(symbols)
    }

    fn add(&mut self, symbol: &Symbol, api: &Api) {
        if !symbol.is_defined() {
            if !symbol.name.starts_with(b"_Z") {
                self.c_imports.insert(symbol.name.into());
            }
        } else if api.functions.iter().any(|function| is_symbol_of(symbol.name, function)) {
            self.defined.insert(String::from_utf8_lossy(symbol.name).into_owned());
        }
    }

    pub fn imports(&self, c_function: &str) -> bool {
        self.c_imports.contains(c_function.as_bytes())
    }
}
