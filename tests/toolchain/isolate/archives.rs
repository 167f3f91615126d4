//! Archives of every form go in, and one deterministic form comes out.

use super::{with_c_object, with_widget};
use crate::support::Sandbox;

/// Three members that add up to 123, two of them named `part.o`.
fn with_parts() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("x/part.c", "int hundreds(void) { return 100; }")
        .write("y/part.c", "int tens(void) { return 20; }")
        .write(
            "a_member_with_a_long_name.c",
            "int hundreds(), tens(); int probe() { return hundreds() + tens() + 3; }",
        )
        .sh("for source in *.c */*.c; do gcc -c $source -o ${source%c}o; done");
    sandbox
}

#[test]
fn every_form_of_input_gives_the_same_archive() {
    let sandbox = with_parts();
    let isolate = |inputs: &str| {
        sandbox.sh(&format!("symfence isolate {inputs} -o out.a --namespace v1 --export probe"));
        sandbox.read("out.a")
    };
    let expected = isolate("a_*.o x/part.o y/part.o");
    assert_eq!(
        sandbox.sh(r#"gcc -Dprobe=v1_probe "$FIXTURES/isolate/one_copy.c" out.a; ./a.out"#),
        "123"
    );
    assert_eq!(sandbox.sh("ar t out.a"), "a_member_with_a_long_name.o\npart.o\npart.o\n");
    sandbox.sh("all='a_*.o x/part.o y/part.o'; mkdir elsewhere
        ar qc gnu.a $all; ar qcS unindexed.a $all; ar qcT elsewhere/thin.a $all
        SYM64_THRESHOLD=1 llvm-ar qc wide.a $all; grep -q /SYM64/ wide.a
        ar qc parts.a x/part.o y/part.o; ar qcT nested.a a_*.o parts.a");
    for inputs in
        ["gnu.a", "unindexed.a", "elsewhere/thin.a", "wide.a", "nested.a", "a_*.o parts.a"]
    {
        assert!(isolate(inputs) == expected, "{inputs}");
    }
    sandbox.sh("llvm-ar --format=bsd qc bsd.a a_*.o x/part.o y/part.o");
    assert!(isolate("bsd.a") == expected);
}

#[test]
fn independent_readers_accept_the_output() {
    let sandbox = with_widget();
    sandbox.sh("symfence isolate libwidget.a -o out.a --namespace v1 --export widget_version");
    let bytes = sandbox.read("out.a");
    assert_eq!(ar::Archive::new(std::io::Cursor::new(&bytes)).count_entries().unwrap(), 1);
    let archive = goblin::archive::Archive::parse(&bytes).unwrap();
    assert_eq!(archive.member_of_symbol("v1_widget_version"), Some("widget.o"));
    let object = goblin::elf::Elf::parse(archive.extract("widget.o", &bytes).unwrap()).unwrap();
    let definitions =
        object.syms.iter().filter(|symbol| symbol.st_bind() != 0 && symbol.st_shndx != 0);
    let visible: Vec<_> = definitions
        .filter(|symbol| symbol.st_visibility() == 0)
        .map(|s| &object.strtab[s.st_name])
        .collect();
    assert_eq!(visible, ["v1_widget_version"]);
}

#[test]
fn an_archive_with_no_definitions_is_written_as_llvm_ar_writes_it() {
    with_c_object("static int unused;")
        .sh("symfence isolate a.o -o out.a --namespace v1; ar x out.a; llvm-ar rcsD again.a a.o; cmp out.a again.a");
}

#[test]
fn output_depends_on_no_thread_count_folder_time_or_locale() {
    let sums = Sandbox::new().sh(
        r#"run() {
          mkdir "$1"; cd "$1"; cp "$(llvm-config --libdir)"/libLLVM{Demangle,TableGen}.a .; touch -d "$2" *.a
          env RAYON_NUM_THREADS=$3 LC_ALL=$4 TZ=$5 symfence isolate "$PWD"/libLLVM*.a -o v1.a -o libv1.so \
            --namespace v1 --export 'llvm::*emangle' --map v1.map --header v1.h --split-debug >&2
          cat v1.a libv1.so libv1.so.debug v1.map v1.h | sha256sum
        }
        (run a 2001-01-01 1 C UTC); (run 'b, $c' 2020-02-02 7 C.UTF-8 Asia/Tokyo)"#,
    );
    let sums: Vec<_> = sums.lines().collect();
    assert_eq!(sums, [sums[0], sums[0]]);
}

#[test]
fn gdb_stops_at_a_fenced_function_by_its_source_name() {
    let sandbox = with_widget();
    sandbox.write("main.cpp", "extern \"C\" int v1_probe(); int main() { return v1_probe(); }");
    sandbox.write("entry.cpp", "namespace widget { int scale(int); } extern \"C\" int probe() { return widget::scale(21); }");
    let session = sandbox.sh(
        "g++ -g -c entry.cpp; symfence isolate entry.o libwidget.a -o v1.a --namespace v1 --export probe
        g++ -g main.cpp v1.a; gdb -nx -batch -ex 'break widget::scale(int)' -ex run -ex backtrace ./a.out",
    );
    let frames: Vec<_> = session.lines().filter(|line| line.starts_with('#')).collect();
    let expected =
        [("widget::scale", "(value=21) at"), ("probe", "entry.cpp:1"), ("main ()", "main.cpp:1")];
    assert_eq!(frames.len(), expected.len(), "{session}");
    for (frame, (function, place)) in frames.iter().zip(expected) {
        assert!(frame.contains(function) && frame.contains(place), "{session}");
    }
}
