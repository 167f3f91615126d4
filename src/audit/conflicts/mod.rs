//! Whether parties would bind to each other, or collide, in one program.
//!
//! Each name is hashed once as it is read. Equal hashes are then sorted together, so the work grows
//! with the names and not with the pairs of files.

mod dependencies;
mod files;
mod judge;
mod pairs;
mod parties;
mod whole_files;

use std::ptr;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::components::components;
use super::{Finding, Inputs, Report};
use crate::error::Result;
use dependencies::Dependencies;
use files::{Reader, Scanned, Use};

/// Few enough names to a shard that sorting one stays in the cache.
const SHARD_BITS: u32 = 8;

pub fn conflicts(inputs: &Inputs) -> Result<Report<'_>> {
    let components = components()?;
    let variables: Vec<_> =
        components.iter().flat_map(|it| &it.variables).map(String::as_str).collect();
    let reader = Reader { hasher: RandomState::default(), variables: &variables };
    let members = parties::members(inputs)?;
    let scan = |(index, member)| reader.scan(index, member);
    let files: Vec<_> = members.into_par_iter().enumerate().map(scan).collect();
    let files = files.into_iter().collect::<Result<Vec<_>>>()?;

    let mut findings = whole_files::duplicate_sonames(&files);
    findings.extend(shared_names(&files));
    findings.extend(whole_files::shared_variables(&files, &variables));
    inputs.report(findings)
}

/// A use with what sorting needs, so that a name in one party alone is never looked at again.
#[derive(Clone, Copy)]
struct Key<'u, 'a> {
    hash: u64,
    party: u32,
    /// The position among the uses of all files.
    order: u32,
    at: &'u Use<'a>,
}

fn shared_names<'a>(files: &[Scanned<'a>]) -> Vec<Finding<'a>> {
    let count: usize = files.iter().flat_map(|file| &file.uses).map(Vec::len).sum();
    let capacity = (count >> SHARD_BITS) * 5 / 4;
    let mut shards: Vec<Vec<Key>> =
        (0..1 << SHARD_BITS).map(|_| Vec::with_capacity(capacity)).collect();
    let uses = files.iter().flat_map(|file| file.uses.iter().flatten().map(|at| (file.party, at)));
    for (order, (party, at)) in (0..).zip(uses) {
        let shard = at.hash >> (u64::BITS - SHARD_BITS);
        shards[shard as usize].push(Key { hash: at.hash, party, order, at });
    }

    let dependencies = Dependencies::new(files);
    let judge_shard = |mut keys: Vec<Key<'_, 'a>>| {
        let mut judge = judge::Judge::new(files, &dependencies);
        let mut findings = Vec::new();
        keys.sort_unstable_by_key(|key| (key.hash, key.order));
        for keys in keys.chunk_by_mut(|a, b| a.hash == b.hash) {
            if keys.iter().all(|key| key.party == keys[0].party) {
                continue;
            }
            let name = |key: &Key<'_, 'a>| key.at.exposure.name;
            let is_same =
                |a: &Key<'_, 'a>, b: &Key<'_, 'a>| ptr::eq(name(a), name(b)) || name(a) == name(b);
            let is_one_name = keys.iter().all(|key| is_same(key, &keys[0]));
            if !is_one_name {
                keys.sort_by_key(name);
            }
            for keys in keys.chunk_by(|a, b| is_one_name || is_same(a, b)) {
                let finding = judge.name(keys.iter().map(|key| key.at));
                findings.extend(finding.map(|finding| (keys[0].order, finding)));
            }
        }
        findings
    };
    let mut findings: Vec<_> = shards.into_par_iter().flat_map_iter(judge_shard).collect();
    findings.par_sort_unstable_by_key(|(order, finding)| (finding.code, *order));
    findings.into_iter().map(|(_, finding)| finding).collect()
}
