//! Makes and checks every output in staging, and only then puts them all in place.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::plan::Plan;
use super::renamed::{Renamed, Visibilities};
use super::{Request, self_check, shared};
use crate::archive::{self, Copied, Entry};
use crate::error::{Error, IoContext, Result};
use crate::input::Library;
use crate::output::{self, Staging};

/// x86-64 code reaches its data by signed 32-bit offsets, and device code lies in between.
const MAX_LINKED_DEVICE_CODE: u64 = 1 << 31;
const STAMP_MEMBER: &[u8] = b"symfence_stamp.o";

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Archive,
    Shared,
}

impl Form {
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_versioned =
            |(_, numbers): (&str, &str)| numbers.split('.').all(|n| n.parse::<u64>().is_ok());
        if name.ends_with(".a") {
            Ok(Self::Archive)
        } else if name.ends_with(".so") || name.rsplit_once(".so.").is_some_and(is_versioned) {
            Ok(Self::Shared)
        } else {
            Err(Error::new(
                path.display(),
                "is named as neither an archive nor a shared object",
                "end its name in .a or .so",
            ))
        }
    }
}

/// Files that wait to be put in place.
pub struct Staged<'a> {
    inputs: &'a [Library],
    other_inputs: &'a [PathBuf],
    files: Vec<(Staging, PathBuf)>,
    claimed: HashSet<PathBuf>,
}

impl<'a> Staged<'a> {
    pub fn new(inputs: &'a [Library], other_inputs: &'a [PathBuf]) -> Self {
        Self { inputs, other_inputs, files: Vec::new(), claimed: HashSet::new() }
    }

    /// Where to make the file that is to become `destination`. It has the same file name.
    pub fn claim(&mut self, destination: &Path) -> Result<PathBuf> {
        let inputs = self.inputs.iter().flat_map(Library::paths);
        output::refuse_overwriting(
            destination,
            inputs.chain(self.other_inputs.iter().map(PathBuf::as_path)),
        )?;
        let staging = Staging::beside(destination)?;
        let name = destination.file_name().unwrap_or_default();
        let folder = fs::canonicalize(output::parent(destination)).writing(destination)?;
        if name.is_empty() || !self.claimed.insert(folder.join(name)) {
            return Err(Error::new(
                destination.display(),
                "is not a file of its own",
                "give each output its own name",
            ));
        }
        let path = staging.path(name);
        self.files.push((staging, destination.to_owned()));
        Ok(path)
    }

    pub fn write(&mut self, destination: &Path, contents: &str) -> Result<()> {
        fs::write(self.claim(destination)?, contents).writing(destination)
    }

    pub fn publish(self) -> Result<Vec<PathBuf>> {
        self.inputs.iter().try_for_each(Library::ensure_unchanged)?;
        let publish = |(staging, destination): (Staging, PathBuf)| {
            staging
                .publish(destination.file_name().unwrap_or_default(), &destination)
                .map(|()| destination)
        };
        self.files.into_iter().map(publish).collect()
    }
}

/// Stages each library of the request. Returns warnings.
pub fn stage_libraries(staged: &mut Staged, plan: &Plan, request: &Request) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let device_code =
        plan.inventory.members.iter().map(|record| record.device_code_size).sum::<u64>();
    let too_large = |output: &Path| {
        let cause = format!(
            "its {} MiB of device code overflow 32-bit relocations when it is linked whole",
            device_code >> 20
        );
        let remedy = "keep each library under 2 GiB of it: build with --offload-compress, for fewer \
                      architectures or with fewer kernels";
        (device_code >= MAX_LINKED_DEVICE_CODE).then(|| Error::new(output.display(), cause, remedy))
    };
    let is_shared = |output: &&PathBuf| Form::of(output).is_ok_and(|form| form == Form::Shared);
    let (shared_objects, archives): (Vec<_>, Vec<_>) = request.outputs.iter().partition(is_shared);
    for output in shared_objects {
        too_large(output).map_or(Ok(()), Err)?;
        warnings.extend(stage_shared_object(staged, plan, request, output)?);
    }
    for output in archives {
        warnings.extend(too_large(output).map(|error| error.to_string()));
        let visibilities = match request.hide_archive_exports {
            true => Visibilities::AllHidden,
            false => Visibilities::ExportsVisible,
        };
        write_archive(&staged.claim(output)?, output, plan, request, visibilities)?;
    }
    Ok(warnings)
}

fn write_archive(
    path: &Path,
    shown_as: &Path,
    plan: &Plan,
    request: &Request,
    visibilities: Visibilities,
) -> Result<()> {
    let records =
        plan.inventory.members.iter().filter(|record| !record.is_stamp || request.stamp.is_none());
    let members: Vec<_> = records.map(|record| Renamed { plan, record, visibilities }).collect();
    let stamp = request.stamp.as_ref().zip(members.first()).map(|(stamp, model)| {
        stamp.object_like(model.record.member.bytes).map_err(|fault| fault.at(model.record.member))
    });
    let stamp = stamp.transpose()?;
    let stamp =
        stamp.as_ref().map(|bytes| Copied::new(STAMP_MEMBER, bytes, "the stamp")).transpose()?;
    let mut entries: Vec<&dyn Entry> = members.iter().map(|member| member as _).collect();
    entries.extend(stamp.as_ref().map(|stamp| stamp as &dyn Entry));
    archive::write(path, shown_as, &entries)?;
    self_check::archive(path, shown_as, plan, visibilities)
}

fn stage_shared_object(
    staged: &mut Staged,
    plan: &Plan,
    request: &Request,
    output: &Path,
) -> Result<Option<String>> {
    let options = &request.shared;
    let soname = shared::soname(output, &request.namespace, options)?;
    let library = staged.claim(output)?;
    let debug_file = options
        .split_debug
        .then(|| staged.claim(&output.with_added_extension("debug")))
        .transpose()?;
    let link = output.with_file_name(&soname);
    if options.link_soname && link.file_name() != output.file_name() {
        if link.symlink_metadata().is_ok_and(|existing| !existing.is_symlink()) {
            let cause = format!(
                "is in the way of the link through which programs find {}",
                output.display()
            );
            return Err(Error::new(link.display(), cause, "remove it, or choose another --soname"));
        }
        let target = output.file_name().unwrap_or_default();
        std::os::unix::fs::symlink(target, staged.claim(&link)?).writing(&link)?;
    }

    let scratch = Staging::beside(output)?;
    write_archive(
        &scratch.path(shared::MEMBERS),
        output,
        plan,
        request,
        Visibilities::ExportsVisible,
    )?;
    let namespace = request.namespace.as_str();
    let by_major =
        options.major_version.map(|major| format!("{}_{major}", namespace.to_ascii_uppercase()));
    let symbol_version = options.symbol_version.clone().or(by_major);
    shared::Link { plan, options, staging: &scratch, soname: &soname, symbol_version }
        .run(&library, debug_file.as_deref())?;
    self_check::shared_object(&library, output, plan, &soname)?;
    let warning = format!(
        "the SONAME {soname} lacks the namespace, so the loader may take another copy for this one"
    );
    Ok((!soname.contains(namespace)).then_some(warning))
}
