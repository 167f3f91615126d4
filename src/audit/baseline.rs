//! Accepts the findings that an earlier report already had.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::Report;
use super::inputs::stem;
use crate::error::{Error, Result};
use crate::input;

/// The number of the JSON report's format.
pub const REPORT_FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Numbered {
    format: u32,
}

#[derive(Deserialize)]
struct Baseline<'a> {
    #[serde(borrow)]
    findings: Vec<Known<'a>>,
}

#[derive(Deserialize)]
struct Known<'a> {
    #[serde(borrow)]
    code: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    locations: Vec<KnownLocation>,
}

#[derive(Deserialize)]
struct KnownLocation {
    file: String,
}

impl Report<'_> {
    /// Accepts each finding that the JSON report at `path` has for the same libraries. Folders and
    /// version numbers may differ, and a library that is gone may have a successor of another name.
    pub fn accept_baseline(&mut self, path: &Path) -> Result<()> {
        let bytes = input::map(path)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let remedy = "write one with the same command and `--format json`";
        let bad = |error| Error::new(path.display(), format!("is not a report: {error}"), remedy);
        let Numbered { format } = serde_json::from_slice(json).map_err(bad)?;
        if format != REPORT_FORMAT {
            let cause =
                format!("is a report of format {format}, and this symfence reads {REPORT_FORMAT}");
            return Err(Error::new(path.display(), cause, remedy));
        }
        let baseline: Baseline = serde_json::from_slice(json).map_err(bad)?;

        let mut known = HashMap::<_, HashSet<&str>>::new();
        for finding in &baseline.findings {
            let stems = finding.locations.iter().map(|location| stem(&location.file));
            known.entry((&*finding.code, &*finding.name)).or_default().extend(stems);
        }
        let present: HashSet<_> = self.files.iter().map(|file| stem(file)).collect();
        let reason: Arc<str> = "in the baseline".into();
        for finding in self.findings.iter_mut().filter(|finding| finding.accepted.is_none()) {
            let name = String::from_utf8_lossy(&finding.name);
            let Some(before) = known.get(&(finding.code.name(), &*name)) else { continue };
            let now: HashSet<_> = finding.locations.iter().map(|at| stem(&at.place.file)).collect();
            let gone = before.iter().filter(|stem| !present.contains(*stem)).count();
            if now.iter().filter(|stem| !before.contains(*stem)).count() <= gone {
                finding.accepted = Some(reason.clone());
            }
        }
        Ok(())
    }
}
