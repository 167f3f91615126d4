//! `isolate` on every static archive of this machine, and on one past 4 GiB.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use goblin::elf::Elf;
use goblin::elf::section_header::*;

use crate::support::Sandbox;

#[test]
#[ignore = "reads every archive under /usr/lib"]
fn every_archive_under_usr_lib() {
    let archives = Sandbox::new().sh("find /usr/lib -type f -name '*.a' | sort");
    assert!(archives.contains("/llvm-19/lib/libLLVMCore.a"), "install llvm-19-dev");
    let (mut refusals, mut isolated, mut members, mut sharing) = (BTreeMap::new(), 0, 0, 0);
    for archive in archives.lines() {
        let sandbox = Sandbox::new().env("IN", archive);
        let run = sandbox.run(r#"symfence isolate "$IN" -o one.a --namespace one --map one.map"#);
        if run.code != Some(0) {
            let run = run.exits(2).complains(archive).complains("\n  fix: ");
            let cause = run.stderr.lines().next().unwrap().splitn(3, ": ").last().unwrap();
            refusals.entry(cause.to_owned()).or_insert(Vec::new()).push(archive);
            continue;
        }
        isolated += 1;
        no_new_complaints(&sandbox, archive);
        members +=
            payload_is_unchanged(&std::fs::read(archive).unwrap(), &sandbox.read("one.a"), archive);
        sharing += usize::from(conflicts_only_in_what_is_left(&sandbox, archive));
    }
    println!(
        "{isolated} archives of {members} members isolated; {sharing} conflict, in left names only"
    );
    for (cause, archives) in refusals {
        println!("{} refused, {cause}: {}", archives.len(), archives.join(" "));
    }
}

fn no_new_complaints(sandbox: &Sandbox, archive: &str) {
    for reader in ["readelf --archive-index", "llvm-readelf --addrsig"] {
        let complaints =
            |file| sandbox.run(&format!("{reader} -W -h -S -g -s -r -n {file} >/dev/null")).stderr;
        let after = complaints("one.a");
        assert!(
            after.is_empty() || after.lines().count() <= complaints(r#""$IN""#).lines().count(),
            "{archive}: {after}"
        );
    }
}

/// Returns how many members there are.
fn payload_is_unchanged(before: &[u8], after: &[u8], archive: &str) -> usize {
    let (before, after) = (members(before), members(after));
    assert_eq!(before.len(), after.len(), "{archive}");
    for (old, new) in before.iter().zip(&after) {
        let (old_elf, new_elf) = (Elf::parse(old).unwrap(), Elf::parse(new).unwrap());
        assert_eq!(old_elf.section_headers.len(), new_elf.section_headers.len(), "{archive}");
        for (was, is) in old_elf.section_headers.iter().zip(&new_elf.section_headers) {
            let name = &old_elf.shdr_strtab[was.sh_name];
            let is_lto = name.starts_with(".gnu.lto_") || [".llvmbc", ".llvm.lto"].contains(&name);
            if !is_lto
                && ![SHT_NULL, SHT_SYMTAB, SHT_STRTAB, SHT_SYMTAB_SHNDX].contains(&was.sh_type)
            {
                let shape = |s: &SectionHeader| {
                    (s.sh_type, s.sh_flags, s.sh_size, s.sh_addralign, s.sh_link)
                };
                assert_eq!(shape(was), shape(is), "{archive}: {name}");
                assert!(
                    was.file_range().map(|r| &old[r]) == is.file_range().map(|r| &new[r]),
                    "{archive}: {name}"
                );
            }
        }
    }
    before.len()
}

fn members(archive: &[u8]) -> Vec<Vec<u8>> {
    if !archive.starts_with(b"!<arch>\n") {
        return vec![archive.to_vec()];
    }
    let (mut reader, mut members) = (ar::Archive::new(archive), Vec::new());
    while let Some(entry) = reader.next_entry() {
        let mut bytes = Vec::new();
        entry.unwrap().read_to_end(&mut bytes).unwrap();
        members.push(bytes);
    }
    members
}

/// Returns whether two namespaces of it conflict at all.
fn conflicts_only_in_what_is_left(sandbox: &Sandbox, archive: &str) -> bool {
    sandbox.sh(r#"symfence isolate "$IN" -o two.a --namespace two"#);
    let map = sandbox.read_text("one.map");
    let left: HashSet<_> = map
        .lines()
        .filter(|row| row.contains("\tleft-"))
        .filter_map(|row| row.split(['\t', '@']).next())
        .collect();
    let report = sandbox.run("symfence conflicts one.a two.a --format json").json();
    let errors: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|f| f["severity"] == "error")
        .collect();
    for error in &errors {
        assert!(left.contains(error["name"].as_str().unwrap()), "{archive}: {error}");
    }
    !errors.is_empty()
}

#[test]
#[ignore = "writes 4.3 GB"]
fn an_output_past_four_gibibytes_has_a_wide_index_and_its_last_member_links() {
    let sandbox = Sandbox::new();
    sandbox
        .write("filler.s", ".data\n.skip 64 << 20\n")
        .write("last.c", "int probe(void) { return 64; }");
    let answer = sandbox.sh(
        r#"gcc -c filler.s last.c
        symfence isolate $(printf 'filler.o %.0s' {1..64}) last.o -o big.a --namespace v1 --export probe >&2
        head -c 15 big.a | tail -c 7
        for linker in bfd gold lld mold; do
          gcc -fuse-ld=$linker -Dprobe=v1_probe "$FIXTURES/isolate/one_copy.c" big.a; echo -n " $(./a.out)"
        done"#,
    );
    assert_eq!(answer, "/SYM64/ 64 64 64 64");
}
