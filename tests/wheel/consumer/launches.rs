//! Reads what the stand-in runtime printed.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use super::shared::{BETA, PLAIN_CODE, code_objects_in};
use crate::support::aiter;

/// As the stand-in prints it.
pub fn hash(file: &Path) -> String {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", fs::read(file).unwrap().iter().fold(0xcbf2_9ce4_8422_2325, step))
}

static OWNERS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
    let sets = [
        ("wheel", aiter::unpacked().join("aiter_meta/hsa/gfx942")),
        ("beta", BETA.join("tree/hsa/gfx942")),
        ("plain", PLAIN_CODE.clone()),
    ];
    let mut owners = HashMap::new();
    for (owner, folder) in sets {
        for part in ["fmha_v3_fwd", "fmha_v3_bwd"] {
            owners.extend(code_objects_in(&folder.join(part)).map(|file| (hash(&file), owner)));
        }
    }
    owners
});

/// What one call of the API launched.
#[derive(Debug, Default)]
pub struct Call {
    pub kernels: Vec<String>,
    /// The hashes of its code objects.
    pub images: Vec<String>,
    /// The registered bundles that held its compiled kernels.
    pub bundles: BTreeSet<String>,
}

impl Call {
    /// Whose code object it ran: `wheel`, `beta` or `plain`.
    #[track_caller]
    pub fn owner(&self) -> &'static str {
        assert_eq!(self.images.len(), 1, "{self:?}");
        OWNERS[&self.images[0]]
    }
}

/// The calls of a program that printed `call NAME` before each, and `done` after all.
#[track_caller]
pub fn calls(output: &str) -> HashMap<String, Call> {
    assert!(output.ends_with("done\n"), "the program ended early:\n{output}");
    let mut calls: Vec<(String, Call)> = Vec::new();
    for line in output.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["call", name] => calls.push((name.into(), Call::default())),
            ["launch", kernel, kind, code] => {
                let call = &mut calls.last_mut().unwrap().1;
                call.kernels.push(kernel.into());
                match kind {
                    "image" => call.images.push(code.into()),
                    _ => drop(call.bundles.insert(code.into())),
                }
            }
            _ => assert_eq!(line, "done", "\n{output}"),
        }
    }
    calls.into_iter().collect()
}

/// Each copy ran its owner's code objects both ways, and backward helpers that no other copy ran.
#[track_caller]
pub fn assert_each_runs_its_own(output: &str, copies: &[(&str, &str)]) {
    let calls = calls(output);
    let mut bundles = BTreeSet::new();
    for (copy, owner) in copies {
        let (forward, backward) =
            (&calls[&format!("{copy}_forward")], &calls[&format!("{copy}_backward")]);
        assert_eq!([forward.owner(), backward.owner()], [*owner; 2], "{copy}\n{output}");
        assert_eq!(backward.kernels.len(), 3, "{copy}\n{output}");
        assert!(bundles.is_disjoint(&backward.bundles), "{copy}\n{output}");
        bundles.extend(backward.bundles.iter().cloned());
    }
}
