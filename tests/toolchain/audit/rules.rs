//! Each key of a policy's `check` section, and baselines.

use super::{assert_findings, built, refused};
use crate::support::Sandbox;

#[track_caller]
fn assert_rules(sandbox: &Sandbox, files: &str, rules: &str, expected: &[&str]) {
    sandbox.write("policy.yaml", format!("format: 1\ncheck: {{ {rules} }}\n"));
    assert_findings(sandbox, &format!("check {files} --policy policy.yaml"), expected);
}

#[test]
fn an_allow_list_holds_definitions_only() {
    let sandbox = built(
        "cc=g++; so a 'int imported(); namespace api { int run() { return imported(); } } int stray;' $(versioned V1)",
    );
    assert_findings(&sandbox, "check liba.so --allow api::", &["unlisted-export stray"]);
    assert_findings(&sandbox, "check liba.so --allow api::run --allow 'st*'", &[]);
    assert_findings(&sandbox, "check liba.so --allow '*' --allow gone", &["unused-rule gone"]);
    sandbox.run("symfence check liba.so --allow '*' --allow gone --strict").exits(1);
    assert_rules(&sandbox, "liba.so", "allow: ['*'], deny: [stray]", &["denied-export stray"]);
}

#[test]
fn an_allow_list_passes_the_runtime_s_data_but_not_its_code() {
    let sandbox = built(
        "cc=g++; lib a 'namespace std { template <class T> struct id { static int n; static int get() { return n; } };
           template <class T> int id<T>::n; } void g(); int f() { try { g(); } catch (int) {} return std::id<int>::get(); }'",
    );
    assert_findings(&sandbox, "check liba.a --allow f", &["unlisted-export std::id<int>::get()"]);
}

#[test]
fn a_required_name_must_be_defined_by_each_argument() {
    let sandbox = built(r#"so a "$F"; so b "$USES_F""#);
    assert_rules(&sandbox, "liba.so", "require: [f], allow: []", &[]);
    assert_rules(&sandbox, "liba.so", "allow: ", &["unlisted-export f"]);
    assert_rules(&sandbox, "liba.so libb.so", "require: [f]", &["missing-export f"]);
}

#[test]
fn dependencies_search_paths_and_versions_are_held_to_their_rules() {
    let sandbox = built(
        "so a 'int getrandom(); static void *use = getrandom;' -lm -Wl,-rpath,'/opt/x:relative:${ORIGIN}/lib'
         so old '' -Wl,--disable-new-dtags,-rpath,/opt/y",
    );
    let needed = "allow_needed: ['libc.so.*', libz.so.1]";
    assert_rules(
        &sandbox,
        "liba.so",
        needed,
        &["unlisted-dependency libm.so.6", "unused-rule libz.so.1"],
    );
    let paths = ["absolute-runpath /opt/x", "absolute-runpath /opt/y", "absolute-runpath relative"];
    assert_rules(&sandbox, "liba.so libold.so", "deny_absolute_runpath: true", &paths);
    assert_rules(&sandbox, "liba.so", "max_versions: [GLIBC_2.25, GLIBCXX_3.4]", &[]);
    assert_rules(&sandbox, "liba.so", "max_versions: [GLIBK_2.17]", &["unused-rule GLIBK_2.17"]);
    assert_rules(
        &sandbox,
        "liba.so",
        "max_versions: [GLIBC_2.17]",
        &["version-too-new GLIBC_2.25"],
    );
    sandbox.run("symfence check liba.so --policy policy.yaml").prints("needed by getrandom");
}

#[test]
fn required_architectures_are_looked_for_in_the_gpu_code() {
    let sandbox = built(
        r#"clang -x hip -nogpuinc -nogpulib --offload-arch=gfx90a:xnack+ --offload-arch=gfx942 -fPIC \
             -c "$FIXTURES/audit/kernels.hip" -o gpu.o; obj host "$F""#,
    );
    let rules = |list| format!("require_architectures: [{list}]");
    assert_rules(&sandbox, "gpu.o", &rules("GFX942, gfx90a, 'gfx942:xnack-'"), &[]);
    let missing = ["missing-architecture gfx90a:xnack-", "missing-architecture gfx950"];
    assert_rules(&sandbox, "gpu.o", &rules("gfx950, 'gfx90a:xnack-'"), &missing);
    assert_rules(&sandbox, "host.o", &rules("gfx942"), &["missing-architecture gfx942"]);
}

#[test]
fn an_exception_accepts_a_finding_and_needs_a_reason() {
    let sandbox = built("named a f g; named b f");
    let rules = |exceptions| format!("deny: [f, g], exceptions: [{exceptions}]");
    assert_rules(&sandbox, "a.o b.o", &rules("{name: f, reason: old}"), &["denied-export g"]);
    sandbox.run("symfence check a.o --policy policy.yaml --all").prints("accepted: old");
    let elsewhere = rules("{name: f, file: 'a.*', reason: old}");
    assert_rules(&sandbox, "b.o", &elsewhere, &["denied-export f", "unused-rule f"]);
    for exception in ["{name: f}", "{name: f, reason: ' '}"] {
        sandbox.write("policy.yaml", format!("format: 1\ncheck: {{ {} }}", rules(exception)));
        refused(&sandbox, "check a.o --policy policy.yaml").complains("reason");
    }
}

#[test]
fn a_policy_without_rules_and_a_glob_for_a_namespace_are_refused() {
    let sandbox = built("named a f; printf 'format: 1\\ncheck: {}' >policy.yaml");
    refused(&sandbox, "check a.o --policy policy.yaml").complains("no rule");
    sandbox
        .run("symfence check a.o --deny-namespace 'ck*'")
        .exits(2)
        .complains("not a C++ namespace");
}

#[test]
fn a_baseline_accepts_only_what_it_has() {
    let sandbox = built(
        "mkdir v1 v2; named v1/a _ZN2ck3oldE; named v2/a _ZN2ck3oldE _ZN2ck3newE; named b _ZN2ck3oldE
         symfence check v1/a.o --format json >known.json || true; echo '{\"format\": 2}' >newer.json",
    );
    for files in ["v1/a.o", "b.o"] {
        assert_findings(&sandbox, &format!("check {files} --baseline known.json"), &[]);
    }
    assert_findings(&sandbox, "check v2/a.o --baseline known.json", &["denied-export ck::new"]);
    assert_findings(&sandbox, "check v1/a.o b.o --baseline known.json", &["denied-export ck::old"]);
    refused(&sandbox, "check b.o --baseline newer.json").complains("format 2");
    refused(&sandbox, "check b.o --baseline b.o").complains("not a report");
}
