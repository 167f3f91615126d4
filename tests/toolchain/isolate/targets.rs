//! Both classes, both byte orders, and more sections than the file header can count.

use std::fmt::Write;

use crate::support::Sandbox;

#[test]
fn every_class_and_byte_order_links_and_runs() {
    for (target, qemu) in [
        ("i386-linux-gnu", "i386"),
        ("armv7a-linux-gnueabi", "arm"),
        ("powerpc-linux-gnu", "ppc"),
        ("powerpc64-linux-musl", "ppc64"),
    ] {
        let script = format!(
            r#"cc="clang --target={target} -ffreestanding -fno-exceptions -fno-stack-protector"
            for copy in 1:one 2:two; do
              for member in 1 2; do
                $cc -DCOPY=${{copy%:*}} -DMEMBER=$member -c "$FIXTURES/isolate/kinds/inline_static.cpp" -o $member.o
              done
              symfence isolate 1.o 2.o -o ${{copy#*:}}.a --namespace ${{copy#*:}} --export probe
            done
            $cc -c "$FIXTURES/isolate/freestanding.c"
            ld.lld freestanding.o one.a two.a -o program
            qemu-{qemu} ./program"#
        );
        Sandbox::new().run(&script).exits(14 + 24);
    }
}

#[test]
fn seventy_thousand_sections_keep_their_symbols() {
    const CELLS: usize = 70_000;
    let mut source = String::new();
    for cell in 0..CELLS {
        writeln!(source, ".section .data.c{cell},\"aw\"\n.globl c{cell}\nc{cell}: .byte COPY")
            .unwrap();
    }
    // Its new signing symbol needs an extended section number too.
    source +=
        ".section .data.last,\"awG\",%progbits,.data.last,comdat\n.weak last\nlast: .byte COPY\n";
    source += ".section .note.GNU-stack,\"\",%progbits\n";
    let sandbox = Sandbox::new();
    // These land on the numbers that also mean "absolute", "common" and "look elsewhere".
    let read = "extern char c0, c65517, c65518, c65531, c69999, last;
        int probe(void) { return c0 + c65517 + c65518 + c65531 + c69999 + last; }";
    sandbox.write("cells.S", source).write("read.c", read);
    let answers = sandbox.sh(r#"gcc -c read.c
        for copy in 1:one 2:two; do
          gcc -DCOPY=${copy%:*} -c cells.S
          symfence isolate read.o cells.o -o ${copy#*:}.a --namespace ${copy#*:} --export probe >&2
        done
        gcc -fuse-ld=lld "$FIXTURES/isolate/three_copies.c" one.a two.a read.o cells.o; ./a.out"#);
    assert_eq!(answers, "6 12 12\n");
}
