//! Three copies of each library in `fixtures/isolate/kinds` share a program: two fenced and one plain.
//! Each must answer as it does alone.
//!
//! A fixture is compiled once for each `MEMBER`, with `COPY` defined, and may say in comments:
//! `members: N`, `flags: ...`, `link: whole` or `link: static`, and `runtime: libstdc++`.

use crate::support::{ROOT, Sandbox};

struct Toolchain {
    /// Compiles C and C++, by the source's extension, and links.
    driver: &'static str,
    /// What C++ code adds to the driver's arguments.
    runtime: &'static str,
    linkers: &'static [&'static str],
    runner: &'static str,
}

const LINKERS: &[&str] = &["bfd", "gold", "lld", "mold"];
const GCC: Toolchain = Toolchain { driver: "g++", runtime: "", linkers: LINKERS, runner: "" };
const CLANG: Toolchain = Toolchain { driver: "clang++", ..GCC };
const LIBCXX: Toolchain = Toolchain { runtime: "-stdlib=libc++", ..CLANG };
const AARCH64: Toolchain = Toolchain {
    driver: "aarch64-linux-gnu-g++",
    linkers: &["bfd"],
    runner: "qemu-aarch64 -L /usr/aarch64-linux-gnu",
    ..GCC
};

struct Fixture {
    file: &'static str,
    text: String,
}

impl Fixture {
    fn directive(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix(&format!("// {key}: ")))
    }

    fn is_c(&self) -> bool {
        self.file.ends_with(".c")
    }

    fn inputs(&self, files: &str) -> String {
        match self.directive("link") {
            Some("whole") => format!("-Wl,--whole-archive {files} -Wl,--no-whole-archive"),
            _ => files.into(),
        }
    }

    /// Builds `1.a`, `2.a` and `3.a`, and returns what each answers alone.
    fn build(&self, sandbox: &Sandbox, toolchain: &Toolchain) -> String {
        let Toolchain { driver, runtime, runner, .. } = toolchain;
        let (members, flags) =
            (self.directive("members").unwrap_or("1"), self.directive("flags").unwrap_or(""));
        let (file, language) = (self.file, if self.is_c() { "-x c" } else { "-std=c++17" });
        let alone = self.inputs("$copy.a");
        let answers = sandbox.sh(&format!(
            r#"for main in one_copy three_copies; do {driver} -x c -c "$FIXTURES/isolate/$main.c"; done
            for copy in 1 2 3; do
              for member in $(seq {members}); do
                {driver} {runtime} {language} -fPIC {flags} -DCOPY=$copy -DMEMBER=$member \
                  -c "$FIXTURES/isolate/kinds/{file}" -o $member.o
                llvm-ar qD $copy.a $member.o 2>/dev/null
              done
              {driver} {runtime} -fno-lto one_copy.o {alone} -o alone
              echo "$({runner} ./alone)"
            done"#
        ));
        let answers: Vec<_> = answers.lines().collect();
        assert!(
            answers[0] != answers[1] && answers[1] != answers[2],
            "copies must differ: {answers:?}"
        );
        answers.join(" ") + "\n"
    }

    fn coexists(&self, toolchain: &Toolchain) {
        let Toolchain { driver, runtime, linkers, runner } = toolchain;
        let sandbox = Sandbox::new();
        let expected = self.build(&sandbox, toolchain);
        sandbox.sh("symfence isolate 1.a -o one.a --namespace one --export probe
                    symfence isolate 2.a -o two.a --namespace two --export probe");
        let answers = |flags: &str, files: &str| {
            let inputs = self.inputs(files);
            let script = format!(
                "{driver} {runtime} {flags} three_copies.o {inputs} -Wl,-rpath,'$ORIGIN' -o program; {runner} ./program"
            );
            assert_eq!(sandbox.sh(&script), expected, "{script}");
        };
        answers("", "one.a two.a 3.a");
        // For the host, symfence finds the driver that the members need.
        let options = if runner.is_empty() { String::new() } else { format!("--driver {driver}") };
        for linker in *linkers {
            let fold = if *linker == "bfd" { "" } else { ",--icf=safe" };
            answers(&format!("-fuse-ld={linker} -Wl,--gc-sections{fold}"), "3.a two.a one.a");
            if self.directive("link") != Some("static") {
                sandbox.sh(&format!(
                    "symfence isolate 1.a -o libone.so --namespace one --export probe --linker {linker} \
                     {options}"
                ));
                answers(&format!("-fuse-ld={linker} -rdynamic"), "3.a libone.so two.a");
            }
        }
    }
}

fn everywhere(file: &'static str) {
    let text = std::fs::read_to_string(format!("{ROOT}/fixtures/isolate/kinds/{file}")).unwrap();
    let fixture = Fixture { file, text };
    for toolchain in [GCC, CLANG, AARCH64] {
        fixture.coexists(&toolchain);
    }
    if !fixture.is_c() && fixture.directive("runtime").is_none() {
        fixture.coexists(&LIBCXX);
    }
}

macro_rules! kinds {
    ($($name:ident.$extension:ident)*) => {
        $(#[test]
        fn $name() {
            everywhere(concat!(stringify!($name), ".", stringify!($extension)));
        })*

        #[test]
        fn every_fixture_is_listed() {
            let listed = [$(concat!(stringify!($name), ".", stringify!($extension))),*];
            assert_eq!(Sandbox::new().list(&format!("{ROOT}/fixtures/isolate/kinds")), listed);
        }
    };
}

kinds! {
    absolute.c common.c constructor_group.cpp exceptions.cpp facet_id.cpp fat_lto.c
    foldable_functions.cpp hidden_export.cpp ifunc.c initialiser_order.cpp inline_static.cpp
    linkonce.c operator_new.cpp section_signed_group.c standard_templates.cpp symbol_versions.c
    thread_local.cpp unused_member.c vtables.cpp walked_section.c
}

#[test]
fn hip_kernel_handles_are_each_copy_s_own() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        r#"for copy in 1:one 2:two 3:plain; do
          clang++ -x hip --offload-arch=gfx942 -nogpuinc -nogpulib -fPIC -DCOPY=${copy%:*} -cuid=$copy \
            -c "$FIXTURES/isolate/launcher.hip" -o ${copy#*:}.o
        done
        for name in one two; do
          objcopy --redefine-sym probe=${name}_probe $name.o $name-entry.o
          symfence isolate $name.o -o $name.a --namespace $name --export probe
        done"#,
    );
    let launches = |files| {
        sandbox
            .sh(&format!(r#"gcc "$FIXTURES"/isolate/{{three_copies,registry}}.c {files}; ./a.out"#))
    };
    assert_eq!(launches("one-entry.o two-entry.o plain.o"), "1 1 1\n");
    assert_eq!(launches("one.a two.a plain.o"), "1 2 3\n");
}
