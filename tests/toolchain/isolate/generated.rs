//! Generated libraries of several members, whose names are the same in every copy.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::Sandbox;

/// Ways to define `long fN()`: the text for a header that every member has, and for one member.
const FORMS: &[(&str, &str)] = &[
    ("long fN();", "long fN() { return VALUE; }"),
    ("extern \"C\" long fN();", "__attribute__((weak)) long fN() { return VALUE; }"),
    ("inline long fN() { static long calls = VALUE; return ++calls; }", ""),
    ("template <class T> T tN() { return VALUE; } static long fN() { return tN<long>(); }", ""),
    ("struct cN { long v; cN() : v(VALUE) {} ~cN() {} }; inline long fN() { return cN().v; }", ""),
    (
        "struct cN { virtual long v() { return VALUE; } }; inline long fN() { cN c, *volatile p = &c; return p->v(); }",
        "",
    ),
    ("extern long vN; inline long fN() { return vN++; }", "long vN = COPY + N;"),
    (
        "extern thread_local long vN; inline long fN() { return vN++; }",
        "thread_local long vN = VALUE;",
    ),
    (
        "struct eN { long v; }; void gN(); inline long fN() { try { gN(); } catch (eN e) { return e.v; } return 0; }",
        "void gN() { throw eN{VALUE}; }",
    ),
];

#[derive(Debug)]
struct Function {
    form: usize,
    member: usize,
    callee: prop::sample::Index,
}

const MEMBERS: usize = 3;

fn library() -> impl Strategy<Value = Vec<Function>> {
    let function = (0..FORMS.len(), 0..MEMBERS, any::<prop::sample::Index>());
    prop::collection::vec(
        function.prop_map(|(form, member, callee)| Function { form, member, callee }),
        4..24,
    )
}

/// Each member sums every function, and each function calls an earlier one.
fn source(functions: &[Function]) -> String {
    let mut text = String::new();
    for (number, function) in functions.iter().enumerate() {
        let earlier =
            if number == 0 { "1".into() } else { format!("f{}()", function.callee.index(number)) };
        let spell = |form: &str| {
            form.replace('N', &number.to_string())
                .replace("VALUE", &format!("({earlier} * 3 + COPY) % 997"))
        };
        let (everywhere, once) = FORMS[function.form];
        writeln!(
            text,
            "{}\n#if MEMBER == {}\n{}\n#endif",
            spell(everywhere),
            function.member,
            spell(once)
        )
        .unwrap();
    }
    let sum: String = (0..functions.len())
        .map(|number| format!("total = (total * 31 + f{number}()) % 99991;"))
        .collect();
    text + &format!(
        "template <int> long sum(long);\n\
         template <> long sum<MEMBER>(long total) {{ {sum} return total; }}\n\
         #if MEMBER == 0\nextern \"C\" int probe() {{ return sum<2>(sum<1>(sum<0>(0))); }}\n#endif\n"
    )
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        max_shrink_iters: 8,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_copy_answers_the_same_alone_and_fenced_beside_others(
        functions in library(),
        compiler in prop::sample::select(&["g++", "g++ -O2 -g", "clang++", "clang++ -O1 -ffunction-sections -fdata-sections"]),
        linker in prop::sample::select(&["bfd", "gold", "lld", "mold"]),
    ) {
        let printed = Sandbox::new().write("library.cpp", source(&functions)).sh(&format!(
            r#"gcc -c "$FIXTURES"/isolate/{{one_copy,three_copies}}.c
            for copy in 1 2 3; do
              for member in 0 1 2; do {compiler} -fPIC -DCOPY=$copy -DMEMBER=$member -c library.cpp -o $member.o; done
              ar qc $copy.a ?.o; g++ one_copy.o $copy.a; echo -n "$(./a.out) "
            done
            symfence isolate 1.a -o one.a --namespace one --export probe >&2
            symfence isolate 2.a -o two.a --namespace two --export probe >&2
            g++ -fuse-ld={linker} three_copies.o one.a 3.a two.a; echo; ./a.out"#
        ));
        let (alone, together) = printed.split_once('\n').unwrap();
        prop_assert_eq!(alone.trim(), together.trim());
    }

    #[test]
    fn the_archive_is_byte_for_byte_llvm_ar_s(
        members in prop::collection::btree_map("[a-z][a-z0-9 _.]{0,30}", prop::collection::btree_set("[a-z]{1,40}", 0..6), 1..8),
    ) {
        let sandbox = Sandbox::new();
        let mut objects = String::new();
        for (name, symbols) in &members {
            sandbox.write(&format!("{name}.s"), symbols.iter().map(|symbol| format!(".weak s_{symbol}\ns_{symbol}: nop\n")).collect::<String>());
            write!(objects, " '{name}.o'").unwrap();
        }
        sandbox.sh(&format!("gcc -c *.s; symfence isolate {objects} -o ours.a --namespace v1; llvm-ar x ours.a; llvm-ar rcsD theirs.a {objects}"));
        prop_assert!(sandbox.read("ours.a") == sandbox.read("theirs.a"));
    }
}
