//! The options and refusals of a `.so`.

use goblin::elf::Elf;

use super::{with_c_object, with_widget};
use crate::support::Sandbox;

const PROBE: &str = "int probe(void) { return 5; }";

#[test]
fn the_soname_has_the_namespace_and_programs_find_it() {
    for (output, options, soname) in [
        ("libv1.so", "", "libv1.so"),
        ("libfoo.so", "", "libv1_foo.so"),
        ("libv10.so.2.1", "", "libv1_v10.so.2.1"),
        ("libfoo-v1.so", "--version 4.2.0", "libfoo-v1.so.4"),
        ("libfoo.so", "--soname 'lib v1,x.so'", "lib v1,x.so"),
    ] {
        let sandbox = with_c_object(PROBE);
        let answer = sandbox.sh(&format!(
            r#"symfence isolate a.o -o {output} --namespace v1 --export probe {options} >&2
            gcc -Dprobe=v1_probe "$FIXTURES/isolate/one_copy.c" ./{output}; LD_LIBRARY_PATH=. ./a.out"#
        ));
        assert_eq!(
            (&*answer, Elf::parse(&sandbox.read(output)).unwrap().soname),
            ("5", Some(soname))
        );
    }
}

#[test]
fn every_linker_gives_the_exports_their_version_and_exports_no_more() {
    let sandbox = with_widget();
    for linker in ["bfd", "gold", "lld", "mold"] {
        let names = sandbox.sh(&format!(
            "symfence isolate libwidget.a -o libv1.so --namespace v1 --export widget_version --version 2.5 --linker {linker} >&2
            nm -Dg --defined-only libv1.so | awk '$2 != \"A\" {{ print $3 }}'"
        ));
        assert_eq!(names, "v1_widget_version@@V1_2\n", "{linker}");
    }
}

#[test]
fn libraries_and_flags_reach_the_linker() {
    let sandbox = with_c_object("int helper(void); int probe(void) { return helper(); }");
    sandbox.write("helper.c", "int helper(void) { return 6; }").sh(
        "mkdir deps; gcc -shared helper.c -o deps/libhelper.so
        symfence isolate a.o -o libv1.so --namespace v1 --export probe -L deps -l helper --link-arg -Wl,-rpath,'$ORIGIN/deps'",
    );
    let answer = sandbox.sh(r#"gcc -Dprobe=v1_probe "$FIXTURES/isolate/one_copy.c" libv1.so; LD_LIBRARY_PATH=. ./a.out"#);
    assert_eq!(answer, "6");
}

#[test]
fn the_result_is_inspected_whatever_the_flags_did() {
    let sandbox = with_c_object(
        "void free(void *p) {} int helper(void); int probe(void) { return helper(); }",
    );
    sandbox.write("helper.c", "int helper(void) { return 6; }").sh("gcc -fPIC -c helper.c");
    let link = |flags| {
        sandbox
            .run(&format!("symfence isolate a.o -o libv1.so --namespace v1 --export probe {flags}"))
            .exits(2)
    };
    link("--version 1 --link-arg helper.o").complains("the linker exported helper");
    link("--link-arg=-Wl,--exclude-libs,ALL").complains("the linker did not export");
    link("--link-arg=-Wl,-Bsymbolic").complains("private free");
    assert!(!sandbox.path("libv1.so").exists());
}

#[test]
fn a_libcxx_library_is_linked_with_libcxx() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        r#"clang++ -stdlib=libc++ -fPIC -DCOPY=1 -c "$FIXTURES/isolate/kinds/standard_templates.cpp" -o a.o
        symfence isolate a.o -o libv1.so --namespace v1 --export probe"#,
    );
    let bytes = sandbox.read("libv1.so");
    let needed = Elf::parse(&bytes).unwrap().libraries;
    assert!(needed.contains(&"libc++.so.1") && !needed.contains(&"libstdc++.so.6"), "{needed:?}");
}

#[test]
fn split_debug_information_shares_a_build_id_and_gdb_finds_it() {
    let sandbox = with_widget();
    sandbox.sh("symfence isolate libwidget.a -o libv1.so --namespace v1 --export widget_version --split-debug");
    let id = |file| sandbox.sh(&format!("readelf -n {file} | grep 'Build ID'"));
    assert_eq!(id("libv1.so"), id("libv1.so.debug"));
    let line = || sandbox.run("gdb -nx -batch -ex 'info line widget.cpp:9' libv1.so");
    line().prints("Line 9 of");
    sandbox.sh("rm libv1.so.debug");
    assert!(!line().stdout.contains("Line 9 of"));
}

#[test]
fn a_member_without_pic_is_named_by_every_linker() {
    let sandbox = with_c_object(PROBE);
    sandbox.write("fixed.c", "static int cell; int *address(void) { return &cell; }");
    sandbox.sh("gcc -fno-pic -c fixed.c; ar qc in.a a.o fixed.o");
    for linker in ["bfd", "gold", "lld", "mold"] {
        sandbox
            .run(&format!(
                "symfence isolate in.a -o libv1.so --namespace v1 --export '*' --linker {linker}"
            ))
            .exits(2)
            .complains("error: in.a(fixed.o): was not compiled with -fPIC");
    }
    sandbox
        .run("symfence isolate $(gcc -print-file-name=liblua5.4.a) -o liblua54.so --namespace lua54 --export 'lua*'")
        .exits(2)
        .complains("liblua5.4.a(l")
        .complains("was not compiled with -fPIC");
}

#[test]
fn two_gibibytes_of_device_code_are_refused_before_the_link() {
    let sandbox = with_c_object(PROBE);
    sandbox.write("big.s", ".section .hip_fatbin,\"a\"\n.skip 16 << 20\n");
    sandbox
        .run("gcc -c big.s; symfence isolate a.o $(printf 'big.o %.0s' {1..128}) -o libv1.so --namespace v1 --export probe")
        .exits(2)
        .complains("2048 MiB of device code overflow 32-bit relocations")
        .complains("--offload-compress");
}

#[test]
fn hidden_exports_are_not_exported_again_by_a_library_that_vendors_them() {
    let sandbox = with_c_object(PROBE);
    sandbox.write("user.c", "int v1_probe(void); int user(void) { return v1_probe(); }");
    let names = sandbox
        .sh("symfence isolate a.o -o v1.a --namespace v1 --export probe --hide-exports >&2
        gcc -shared -fPIC user.c v1.a -o user.so; nm -Dj --defined-only user.so");
    assert_eq!(names, "user\n");
}

#[test]
fn two_fenced_shared_objects_are_known_to_share_only_their_type_names() {
    let sandbox = with_widget();
    sandbox.sh("for n in 1 2; do symfence isolate libwidget.a -o libv$n.so --namespace v$n --export widget_version; done");
    sandbox.run("symfence conflicts libv1.so libv2.so").exits(0).prints("warning[shared-rtti]");
    let inspected = sandbox.run("strip libv1.so; symfence inspect libv1.so --format json").json();
    assert_eq!(inspected["files"][0]["stamps"][0]["namespace"], "v1");
}
