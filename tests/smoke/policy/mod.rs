//! Reading policies: every mistake gets its line and a remedy.

mod schema;

use crate::support::{Run, Sandbox};

const PREBUILT: &str =
    "format: 1\nname: x\nnamespace: a\nprebuilt:\n  libraries:\n    - inputs: [x.a]\n";

/// `package` must refuse the policy, and leave nothing behind.
#[track_caller]
fn refused(policy: impl AsRef<[u8]>) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", policy);
    let run = sandbox.run("ulimit -t 20 -d 500000; symfence package p.yaml").exits(2);
    assert_eq!(sandbox.list("."), ["p.yaml"]);
    run.complains("fix: ")
}

#[test]
fn an_unknown_key_gets_its_line_and_the_nearest_valid_one() {
    refused("format: 1\n\nnamspace: a\n").complains("p.yaml:3").complains("key is `namespace`");
    refused("format: 1\nVERSION: 1\n").complains("p.yaml:2").complains("key is `version`");
    refused("fromat: 1\n").complains("p.yaml:1").complains("key is `format`");
    refused(format!("{PREBUILT}      export: [f]\n"))
        .complains("p.yaml:7")
        .complains("is `exports`");
}

#[test]
fn a_bad_value_gets_its_line() {
    refused("format: 1\nname: x\nversion: 1.0-rc1\n").complains("p.yaml:3").complains("1.0-rc1");
    refused("format: 1\nname: x\nnamespace: TE\n").complains("p.yaml:3").complains("use \"te\"");
    refused(format!("{PREBUILT}      exports: f\n")).complains("p.yaml:7").complains("a list");
    refused("format: 1\ncheck:\n\tdeny: [f]\n").complains("p.yaml:3").complains("tabs");
    refused("format:\u{a0}1\nname: x\n").complains("no-break space");
    refused("format: '1'\n").complains("without quotes");
}

#[test]
fn patterns_that_yaml_reads_as_something_else_are_named() {
    for (exports, remedy) in [
        ("\n        - aiter::", "\"aiter::\""),
        (" [aiter::]", "\"aiter::\""),
        (" [aiter::, f]", "\"aiter::\""),
        (" aiter::", "\"aiter::\""),
        (" [*_fwd]", "quotes"),
        ("\n        - *::f", "quotes"),
        ("\n        - !f", "quotes"),
        ("\n        -", "is empty"),
    ] {
        refused(format!("{PREBUILT}      exports:{exports}\n")).complains(remedy);
    }
}

#[test]
fn a_key_given_twice_is_not_settled_silently() {
    let policy =
        "format: 1\naiter:\n  libraries:\n    fwd: {kernels: [v3]}\n    fwd: {kernels: [ck]}\n";
    refused(policy).complains("p.yaml:5").complains("`fwd` appears twice");
}

#[test]
fn a_newer_format_is_refused_by_its_number_whatever_its_keys() {
    refused("novelty: true\nformat: 2\n").complains("format 2").complains("reads format 1");
    refused("name: x\n").complains("`format: 1`");
    refused("").complains("`format: 1`");
}

#[test]
fn what_is_not_a_policy_is_named() {
    refused(b"\xff\xfef\0o\0").complains("UTF-8");
    refused("- a\n").complains("keys and values");
    refused("format: 1\n---\nformat: 1\n").complains("one YAML document");
    Sandbox::new().run("symfence package fmha_v3").exits(2).complains("fmha-v3, fmha-ck, no-ck");
}

#[test]
fn a_policy_says_what_to_package_once() {
    refused("format: 1\ncheck: {deny: [f]}\n").complains("symfence check");
    let both = "      exports: [f]\naiter: {architectures: [gfx942], libraries: {}}\n";
    refused(format!("{PREBUILT}{both}")).complains("both");
    refused(format!("{PREBUILT}      exports: []\n")).complains("no exports");
    refused(format!("{PREBUILT}      exports: [f]\n    - {{inputs: [y.a], exports: [g]}}\n"))
        .complains("a `name` of its own");
    refused(format!("{PREBUILT}      exports: [f]\n      link_flags: ['-lz;x']\n"))
        .complains("-lz;x");
}

#[test]
fn size_nesting_and_aliases_have_limits() {
    refused("#\n".repeat(1 << 20)).complains("limit of 1 MiB");
    Sandbox::new().run("symfence package /dev/zero").exits(2).complains("limit of 1 MiB");
    refused("[\"]\",".repeat(200_000)).complains("limit of 32");
    refused("- ".repeat(400_000)).complains("limit of 32");

    let tenfold = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    refused(format!("a0: &a0 x\n{}", String::from_iter((1..12).map(tenfold)))).complains("8 MiB");
    let wide = format!("check:\n  deny: [&a {}, {}]\n", "x".repeat(500_000), "*a,".repeat(100_000));
    refused(wide).complains("8 MiB");
}

#[test]
fn policies_of_format_1_still_open() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.a", "!<arch>\n");
    for policy in ["aiter", "prebuilt"] {
        let script =
            format!("symfence check empty.a --policy $FIXTURES/policy/format-1-{policy}.yaml");
        sandbox.run(&script).exits(1).prints("required_entry");
    }
}
