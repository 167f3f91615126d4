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

use std::hint::black_box;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::components::components;
use super::module::Usage;
use super::{Finding, Inputs, Report};
use crate::error::Result;
use dependencies::Dependencies;
use files::{Reader, Scanned, Use};
use judge::Judge;

/// Few enough names to a shard that sorting one stays in the cache.
const SHARDS: usize = 256;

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
    /// The name's hash, with the lowest bit set for anything but an import.
    hash: u64,
    party: u32,
    /// The position among the uses of all files.
    order: u32,
    at: &'u Use<'a>,
}

impl<'a> Key<'_, 'a> {
    fn name(&self) -> &'a [u8] {
        self.at.exposure.name
    }
}

fn shared_names<'a>(files: &[Scanned<'a>]) -> Vec<Finding<'a>> {
    let dependencies = Dependencies::new(files);
    let parts = shard(files);
    let judge_shard = |index: usize| {
        let keys = parts.iter().flat_map(|shards| &shards[index]).copied().collect();
        judge_names(keys, Judge::new(files, &dependencies))
    };
    let shards: Vec<_> = (0..SHARDS).into_par_iter().map(judge_shard).collect();
    let mut findings: Vec<_> = shards.into_iter().flatten().map(Some).collect();
    // Findings are large, so their positions are sorted and each is moved once.
    let rank = |(index, found): (usize, &Option<(u32, Finding)>)| {
        found.as_ref().map(|(order, finding)| (finding.code, *order, index))
    };
    let mut ranks: Vec<_> = findings.iter().enumerate().filter_map(rank).collect();
    ranks.par_sort_unstable();
    ranks.into_iter().filter_map(|(.., index)| Some(findings[index].take()?.1)).collect()
}

/// Each thread's share of the uses, parted by their hashes.
fn shard<'u, 'a>(files: &'u [Scanned<'a>]) -> Vec<Vec<Vec<Key<'u, 'a>>>> {
    let (mut members, mut count) = (Vec::new(), 0);
    for file in files {
        for uses in &file.uses {
            members.push((file.party, count as u32, uses));
            count += uses.len();
        }
    }
    let share = members.len().div_ceil(rayon::current_num_threads()).max(1);
    let part = |members: &[(u32, u32, &'u Vec<Use<'a>>)]| {
        let capacity = members.iter().map(|member| member.2.len()).sum::<usize>() / SHARDS * 5 / 4;
        let mut shards: Vec<_> = (0..SHARDS).map(|_| Vec::with_capacity(capacity)).collect();
        for &(party, first, uses) in members {
            for (order, at) in (first..).zip(uses) {
                let hash = at.hash << 1 | u64::from(at.exposure.traits.usage != Usage::Import);
                shards[(at.hash >> 32) as usize % SHARDS].push(Key { hash, party, order, at });
            }
        }
        shards
    };
    members.par_chunks(share).map(part).collect()
}

/// The findings of one shard, each with the position of its first use.
fn judge_names<'f, 'a>(
    mut keys: Vec<Key<'f, 'a>>,
    mut judge: Judge<'f, 'a>,
) -> Vec<(u32, Finding<'a>)> {
    keys.sort_unstable_by_key(|key| (key.hash >> 1, key.order));
    let is_contested = |keys: &&mut [Key]| {
        keys.iter().any(|key| key.party != keys[0].party)
            && keys.iter().any(|key| key.hash & 1 == 1)
    };
    let runs = keys.chunk_by_mut(|a, b| a.hash >> 1 == b.hash >> 1);
    let contested: Vec<_> = runs.filter(is_contested).collect();
    // The names lie all over the files. Touched in one tight loop, their cache misses overlap.
    let keys = contested.iter().flat_map(|keys| keys.iter());
    black_box(keys.fold(0, |sum, key| {
        sum ^ key.name().first().unwrap_or(&0) ^ key.name().last().unwrap_or(&0)
    }));

    let mut findings = Vec::new();
    for keys in contested {
        let is_one_name = keys[1..].iter().all(|key| key.name() == keys[0].name());
        if !is_one_name {
            keys.sort_by_key(Key::name);
        }
        for keys in keys.chunk_by(|a, b| is_one_name || a.name() == b.name()) {
            let finding = judge.name(keys.iter().map(|key| key.at));
            findings.extend(finding.map(|finding| (keys[0].order, finding)));
        }
    }
    findings
}
