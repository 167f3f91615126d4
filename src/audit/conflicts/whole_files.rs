//! Conflicts between files as wholes, whatever their symbols.

use std::collections::{BTreeMap, HashSet};

use super::dependencies::base_name;
use super::files::{Form, Scanned};
use crate::audit::{Code, Finding, Location, Role, Winner};

/// A file, and the position of a member.
type Holder<'f, 'a> = (&'f Scanned<'a>, usize);

pub fn duplicate_sonames<'a>(files: &[Scanned<'a>]) -> Vec<Finding<'a>> {
    let needed: HashSet<_> = files.iter().flat_map(|file| &file.linkage.needed).copied().collect();
    let mut holders = BTreeMap::<_, Vec<Holder>>::new();
    for file in files.iter().filter(|file| file.nature.form == Form::Shared) {
        // Without a SONAME, a library goes by the name under which it was asked for.
        let asked_for = Some(base_name(file.file_name)).filter(|name| needed.contains(name));
        if let Some(name) = file.linkage.soname.or(asked_for) {
            holders.entry(name).or_default().push((file, 0));
        }
    }
    let finding = |(name, holders): (&'a [u8], Vec<Holder>)| {
        let finding = Finding::new(Code::DuplicateSoname, name, strangers(&holders)?);
        Some(Finding { winner: Some(Winner::First), ..finding })
    };
    holders.into_iter().filter_map(finding).collect()
}

pub fn shared_variables<'a>(files: &[Scanned], variables: &[&str]) -> Vec<Finding<'a>> {
    let finding = |(index, variable): (usize, &&str)| {
        let readers = files.iter().filter_map(|file| {
            file.variables
                .iter()
                .find(|(read, _)| *read == index)
                .map(|&(_, member)| (file, member))
        });
        let locations = strangers(&readers.collect::<Vec<_>>())?;
        Some(Finding::new(Code::SharedVariable, variable.as_bytes().to_vec(), locations))
    };
    variables.iter().enumerate().filter_map(finding).collect()
}

/// The holders that can meet another, if any can.
fn strangers(holders: &[Holder]) -> Option<Vec<Location>> {
    let meets_another = |(file, _): &&Holder| holders.iter().any(|(other, _)| file.can_meet(other));
    let locate = |&(file, member): &Holder| Location {
        place: file.places[member].clone(),
        role: Role::Holds,
    };
    let locations: Vec<_> = holders.iter().filter(meets_another).map(locate).collect();
    (!locations.is_empty()).then_some(locations)
}
