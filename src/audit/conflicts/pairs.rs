//! What the linker and glibc's loader do when two files use one name.

use std::cell::OnceCell;

use super::dependencies::Dependencies;
use super::files::{Form, Scanned, Use};
use crate::audit::exposure::{Traits, Usage};
use crate::audit::{Code, toolchain};
use crate::name;

/// One file's use of a name.
pub struct Claim<'f, 'a> {
    pub at: Use<'f, 'a>,
    pub file: &'f Scanned<'a>,
    /// The ways in which its party uses the name, a bit for each.
    pub party_uses: u8,
}

impl Claim<'_, '_> {
    pub fn is(&self, usage: Usage) -> bool {
        self.traits().usage == usage
    }

    /// A hidden import binds only inside its own link, so it has no bit.
    pub fn use_bit(&self) -> u8 {
        let is_private = self.is(Usage::Import) && self.traits().is_hidden;
        u8::from(!is_private) << self.traits().usage as u8
    }

    fn party_has(&self, usage: Usage) -> bool {
        self.party_uses & 1 << usage as u8 != 0
    }

    fn traits(&self) -> &Traits {
        &self.at.exposure.traits
    }

    fn is_static(&self) -> bool {
        self.file.nature.form == Form::Static
    }

    /// Whether this definition satisfies a reference to `version`, which may be empty.
    fn serves(&self, version: &[u8]) -> bool {
        let own = self.at.exposure.version;
        if version.is_empty() {
            self.traits().is_default_version
        } else {
            own.is_empty() || own == version
        }
    }

    /// The loader keeps one unique symbol of a name, whatever its version and its scope.
    fn joins_unique_table(&self) -> bool {
        self.traits().is_unique && (self.traits().is_looked_up || self.is_static())
    }

    /// It was linked so that nothing can take the place of this definition.
    fn binds_to_itself(&self) -> bool {
        match self.file.nature.form {
            Form::Static => false,
            Form::Executable => true,
            Form::Shared => self.traits().is_protected || self.file.nature.is_symbolic,
        }
    }
}

/// Judges the claims on one name.
pub struct Pairs<'f, 'a> {
    pub name: &'a [u8],
    dependencies: &'f Dependencies<'f, 'a>,
    is_runtime_only: OnceCell<bool>,
}

impl<'f, 'a> Pairs<'f, 'a> {
    pub fn new(name: &'a [u8], dependencies: &'f Dependencies<'f, 'a>) -> Self {
        Self { name, dependencies, is_runtime_only: OnceCell::new() }
    }

    pub fn judge(&self, a: &Claim, b: &Claim) -> Option<Code> {
        if !a.file.can_meet(b.file) {
            return None;
        }
        let signs = |claim: &Claim| claim.is(Usage::Group) || claim.traits().signs_group;
        match (a.traits().usage, b.traits().usage) {
            (Usage::Definition, Usage::Definition) => self.definitions(a, b),
            (Usage::Definition, Usage::Import) => self.import(b, a),
            (Usage::Import, Usage::Definition) => self.import(a, b),
            (Usage::Walk, Usage::Section) => Self::walk(a, b),
            (Usage::Section, Usage::Walk) => Self::walk(b, a),
            (Usage::TypeName, Usage::TypeName) => {
                let are_apart = a.at.exposure.version != b.at.exposure.version;
                (are_apart && !self.is_runtime_only()).then_some(Code::SharedRtti)
            }
            _ if !signs(a) || !signs(b) || toolchain::is_glue(self.name) => None,
            _ if self.is_runtime_only() => self.runtime_code(a, b),
            _ => Some(Code::DuplicateGroup),
        }
    }

    fn definitions(&self, a: &Claim, b: &Claim) -> Option<Code> {
        let both = |test: fn(&Claim) -> bool| test(a) && test(b);
        let either = |test: fn(&Claim) -> bool| test(a) || test(b);
        let (version_a, version_b) = (a.at.exposure.version, b.at.exposure.version);
        let can_bind = if both(|it| it.is_static()) {
            both(|it| it.traits().is_default_version) || version_a == version_b
        } else {
            a.serves(version_b) || b.serves(version_a) || both(|it| it.joins_unique_table())
        };
        if !can_bind
            || both(|it| it.traits().is_plain_pointer)
            || both(|it| it.file.nature.is_system)
            || (either(|it| it.traits().is_weak) && toolchain::is_glue(self.name))
        {
            return None;
        }
        if !both(|it| it.is_static())
            && (toolchain::is_marker(self.name) || toolchain::is_entry_point(self.name))
        {
            let is_captive = either(|it| it.traits().is_looked_up && !it.binds_to_itself());
            return is_captive.then_some(Code::DuplicateDefinition);
        }

        // Beside a linked file, an archive's hidden definition loses only if another of its members
        // asks for the name without knowing that it is hidden.
        let is_sheltered = |own: &Claim, other: &Claim| {
            own.traits().is_hidden && !other.is_static() && !own.party_has(Usage::Import)
        };
        let sheltered = [(a, b), (b, a)].into_iter().find(|(own, other)| is_sheltered(own, other));
        let are_apart = sheltered.is_some()
            || (both(|it| it.binds_to_itself()) && !both(|it| it.joins_unique_table()));
        if either(|it| it.traits().is_weak) && self.is_runtime_only() {
            return self.runtime_code(a, b).filter(|_| !are_apart);
        }
        if are_apart && !self.is_fenced() {
            let is_inline = sheltered.is_some_and(|(own, _)| own.traits().is_weak);
            return (!is_inline).then_some(Code::ShadowedExport);
        }
        if either(|it| it.file.nature.is_system) && name::is_replaceable(self.name) {
            return Some(Code::ReplacedAllocator);
        }
        let are_related = || self.needs(a, b) || self.needs(b, a);
        if both(|it| it.traits().is_weak && !it.is_static()) && are_related() {
            return Some(Code::SharedInline);
        }
        Some(Code::DuplicateDefinition)
    }

    fn import(&self, import: &Claim, definition: &Claim) -> Option<Code> {
        let are_static = import.is_static() && definition.is_static();
        let is_out_of_reach =
            !are_static && (import.traits().is_hidden || definition.traits().is_hidden);
        // Where an archive's own party has a definition, the two definitions are what is judged.
        if is_out_of_reach
            || (import.is_static() && import.party_has(Usage::Definition))
            || definition.file.nature.is_system
            || !definition.serves(import.at.exposure.version)
            || self.needs(import, definition)
            || self.is_fenced()
            || self.name == b"main"
            || toolchain::is_probe(self.name)
        {
            return None;
        }
        if name::is_replaceable(self.name) {
            return Some(Code::ReplacedAllocator);
        }
        if definition.traits().is_weak && self.is_runtime_only() {
            return self.runtime_code(import, definition);
        }
        let has_supplier = || {
            !import.at.exposure.version.is_empty()
                || import.party_has(Usage::Definition)
                || self.dependencies.may_supply(import.at.file, self.name)
        };
        let is_captured = match definition.file.nature.form {
            // An archive cannot say what it depends on, but a weak reference depends on nothing.
            form if import.is_static() => import.traits().is_weak && form != Form::Executable,
            Form::Shared if !self.needs(definition, import) => true,
            // A program may serve its plug-ins, and a library the ones that it loads.
            Form::Static => import.traits().is_weak || has_supplier(),
            Form::Shared | Form::Executable => has_supplier(),
        };
        is_captured.then_some(Code::CapturedImport)
    }

    /// A party that walks a section which it leaves to others to fill is collecting their entries.
    fn walk(walker: &Claim, holder: &Claim) -> Option<Code> {
        (walker.party_has(Usage::Section) || holder.party_has(Usage::Walk))
            .then_some(Code::JoinedSection)
    }

    /// The standard library's own definitions are interchangeable within one ABI. Its data has one
    /// identity in a process, whatever the ABI.
    fn runtime_code(&self, a: &Claim, b: &Claim) -> Option<Code> {
        let natures = [a.file.nature, b.file.nature];
        let abis_differ = natures[0].cxx_abis != natures[1].cxx_abis
            && natures.iter().all(|nature| nature.cxx_abis != 0 && !nature.is_system);
        let is_data = (a.traits().is_data || b.traits().is_data) && !name::is_vtable(self.name);
        let is_in_library = || name::Head::of(toolchain::signed_name(self.name)).is_some();
        (abis_differ && !is_data && is_in_library()).then_some(Code::MixedCxxAbi)
    }

    fn needs(&self, user: &Claim, library: &Claim) -> bool {
        !user.is_static() && self.dependencies.needs(user.at.file, library.at.file)
    }

    fn is_fenced(&self) -> bool {
        name::fence_of(self.name).is_some()
    }

    fn is_runtime_only(&self) -> bool {
        *self.is_runtime_only.get_or_init(|| {
            name::is_runtime_only(toolchain::signed_name(self.name)) && !self.is_fenced()
        })
    }
}
