//! What `--export`, `--keep` and `--fence-import` select, as `nm` and running programs see it.

use super::{with_c_object, with_widget};
use crate::support::Sandbox;

fn exports(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    sandbox.sh(&format!("symfence isolate libwidget.a -o libv1.so --namespace v1 {arguments}"));
    sandbox.sh("nm -D --defined-only -j libv1.so").lines().map(str::to_owned).collect()
}

#[test]
fn patterns_are_read_as_people_write_them() {
    let sandbox = with_widget();
    let scales = ["_ZN6widget5scaleEd.fence_v1", "_ZN6widget5scaleEi.fence_v1"];
    assert_eq!(exports(&sandbox, "--export widget_version"), ["v1_widget_version"]);
    assert_eq!(exports(&sandbox, "--export 'widget_*'"), ["v1_widget_version"]);
    assert_eq!(exports(&sandbox, "--export widget::scale"), scales);
    assert_eq!(exports(&sandbox, "--export 'widget::scale(double)' _ZN6widget5scaleEi"), scales);
    sandbox.write("list", "\u{feff}# the API\r\n\r\n  widget::sc*  # both\r\n");
    assert_eq!(exports(&sandbox, "--export @list"), scales);
    assert_eq!(
        exports(&sandbox, "--export widget::scale --keep 'widget::scale(int)'"),
        [scales[0], "_ZN6widget5scaleEi"]
    );
}

#[test]
fn an_exported_variable_brings_its_initialiser() {
    let expected = ["_ZN6widget5depthE.fence_v1", "_ZTHN6widget5depthE.fence_v1"];
    assert_eq!(exports(&with_widget(), "--export _ZN6widget5depthE"), expected);
}

#[test]
fn an_export_already_in_the_namespace_keeps_its_name() {
    let names = with_widget()
        .sh("symfence isolate libwidget.a -o libwidget.so --namespace widget --export widget::make >&2; nm -Dj --defined-only libwidget.so");
    assert_eq!(names, "_ZN6widget4makeEv\n");
}

#[test]
fn a_pattern_that_matches_nothing_offers_near_misses() {
    let sandbox = with_widget();
    for (arguments, hint) in [
        ("--export widget::scael", "did you mean `widget::scale`"),
        ("--export scale", "`widget::scale`"),
        ("--export WIDGET_VERSION", "`widget_version`"),
        ("--export 'widget::scale(long)'", "`widget::scale(int)`"),
        ("--export widget_version --keep 'widgit_*'", "`widget_version`"),
        ("--export __cxa_throw", "it imports __cxa_throw"),
    ] {
        sandbox
            .run(&format!("symfence isolate libwidget.a -o out.a --namespace v1 {arguments}"))
            .exits(2)
            .complains(hint);
    }
    assert_eq!(sandbox.list("."), ["libwidget.a", "widget.o"]);
}

#[test]
fn a_kept_variable_is_shared_between_copies() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cpp",
        "int start(); inline int &count() { static int n = start(); return n; }
        int start() { return 10; } extern \"C\" int probe() { return ++count(); }",
    );
    let answers = sandbox.sh(
        r#"g++ -fPIC -c a.cpp
        for name in one two; do symfence isolate a.o -o $name.a --namespace $name --export probe --keep _ZZ5countvE1n >&2; done
        gcc "$FIXTURES/isolate/three_copies.c" one.a two.a a.o -lstdc++; ./a.out"#,
    );
    assert_eq!(answers, "11 12 13\n");
}

#[test]
fn a_weak_hook_is_warned_of_and_can_be_fenced() {
    let sandbox = with_c_object(
        "int hook(void) __attribute__((weak)); int probe(void) { return hook ? hook() : 0; }",
    );
    sandbox.write("hooks.c", "int hook(void) { return 7; }");
    sandbox
        .run("symfence isolate a.o -o one.a --namespace one --export probe")
        .exits(0)
        .complains("hook: weak imports");
    let fenced = sandbox
        .run("symfence isolate a.o -o two.a --namespace two --export probe --fence-import hook");
    assert_eq!(fenced.exits(0).stderr, "");
    let answers = |flags| {
        sandbox.sh(&format!(
            r#"gcc {flags} "$FIXTURES/isolate/three_copies.c" hooks.c one.a two.a a.o; ./a.out"#
        ))
    };
    assert_eq!(answers(""), "7 0 7\n");
    assert_eq!(answers("-Dhook=two_hook"), "0 7 0\n");
}

#[test]
fn a_replaced_allocator_is_left_with_a_warning_and_stays_unversioned() {
    let sandbox = with_c_object(
        "void *malloc(unsigned long n) { return 0; } void free(void *p) {} int probe(void) { return 1; }",
    );
    sandbox
        .run("symfence isolate a.o -o libv1.so --namespace v1 --export '*' --version 3")
        .exits(0)
        .complains("free, malloc: left as they are");
    assert_eq!(
        sandbox.sh("nm -Dj --defined-only libv1.so"),
        "V1_3\nfree\nmalloc\nv1_probe@@V1_3\n"
    );
}

#[test]
fn a_versioned_import_is_not_the_library_s_function_of_that_name() {
    let sandbox = with_c_object(
        r#"int old(void); __asm__(".symver old,rate@THEIRS"); int probe(void) { return old(); }"#,
    );
    sandbox.write("b.c", "int rate(void) { return 1; }");
    let names = sandbox.sh("gcc -c b.c; symfence isolate a.o b.o -o out.a --namespace v1 --export probe >&2; nm -gj out.a | grep rate");
    assert_eq!(names, "rate@THEIRS\nrate.fence_v1\n");
}

#[test]
fn a_fenced_library_can_be_fenced_again() {
    let answers = Sandbox::new().sh(
        r#"for member in 1 2 3; do gcc -DCOPY=1 -DMEMBER=$member -c "$FIXTURES/isolate/kinds/walked_section.c" -o $member.o; done
        symfence isolate ?.o -o inner.a --namespace inner --export probe >&2
        symfence isolate inner.a -o one.a --namespace one --export inner_probe >&2
        symfence isolate inner.a -o same.a --namespace inner --export inner_probe >&2
        gcc -Done_probe=one_inner_probe -Dtwo_probe=inner_inner_probe -Dprobe=inner_probe \
          "$FIXTURES/isolate/three_copies.c" -Wl,--whole-archive one.a same.a inner.a -Wl,--no-whole-archive; ./a.out"#,
    );
    assert_eq!(answers, "12 12 12\n");
}

#[test]
fn two_copies_given_as_one_library_are_warned_of() {
    with_c_object("int probe(void) { return 1; }")
        .run("cp a.o b.o; symfence isolate a.o b.o -o out.a --namespace v1 --export probe")
        .exits(0)
        .complains("probe: defined by more than one input");
}
