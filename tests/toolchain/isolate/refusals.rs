//! What cannot be seen or rewritten is refused by name, with a remedy, and nothing is written.

use super::with_c_object;

#[track_caller]
fn refused(setup: &str, arguments: &str, says: &[&str]) {
    let sandbox = with_c_object("int probe(void) { return 1; }");
    sandbox.write("b.c", "int other(void) { return 2; }").sh(setup);
    let before = sandbox.list(".");
    let run = sandbox
        .run(&format!("symfence isolate {arguments} --namespace v1 --export probe"))
        .exits(2);
    says.iter().fold(run.complains("fix: "), |run, text| run.complains(text));
    assert_eq!(sandbox.list("."), before);
}

#[test]
fn bitcode_and_slim_lto() {
    refused(
        "clang -flto -c b.c; llvm-ar qc in.a a.o b.o",
        "in.a -o out.a",
        &["in.a(b.o): is LLVM bitcode", "-flto"],
    );
    refused(
        "gcc -flto -c b.c; ar qc in.a a.o b.o",
        "in.a -o out.a",
        &["in.a(b.o): is a slim LTO", "-ffat-lto-objects"],
    );
}

#[test]
fn relocatable_device_code() {
    for driver in ["", "--offload-new-driver"] {
        let setup = format!(
            r#"clang++ -x hip --offload-arch=gfx942 -nogpuinc -nogpulib -fgpu-rdc {driver} -DCOPY=1 \
               -c "$FIXTURES/isolate/launcher.hip""#
        );
        refused(
            &setup,
            "launcher.o -o out.a",
            &["launcher.o: holds relocatable device code", "-fgpu-rdc"],
        );
    }
}

#[test]
fn what_is_no_object() {
    refused("ar qc in.a a.o b.c", "in.a -o out.a", &["in.a(b.c): is not an ELF file"]);
    refused("gcc -shared a.o -o in.so", "in.so -o out.a", &["in.so: is already linked"]);
    refused(
        "echo 'INPUT(a.o)' >in.a",
        "in.a -o out.a",
        &["in.a: is not an ELF file", "linker script"],
    );
    refused("mkfifo in.a", "in.a -o out.a", &["in.a: is not a regular file"]);
    refused("", "absent.a -o out.a", &["absent.a: cannot read"]);
}

#[test]
fn damaged_inputs() {
    refused("head -c 300 a.o >cut.o", "cut.o -o out.a", &["cut.o: is damaged"]);
    refused(
        "gcc -c b.c; ar qc in.a a.o b.o; truncate -s -$((60 + $(wc -c <b.o))) in.a",
        "in.a -o out.a",
        &["in.a: is cut short"],
    );
    refused(
        "gcc -c b.c; ar qcT in.a a.o b.o; rm b.o",
        "in.a -o out.a",
        &["in.a(b.o): cannot read", "thin"],
    );
}

#[test]
fn mixed_targets() {
    refused(
        "gcc -m32 -c b.c",
        "a.o b.o -o out.a",
        &["b.o: is for i386 (ELF32), but a.o is for x86-64"],
    );
}

#[test]
fn a_new_name_that_is_taken() {
    refused(
        "gcc -Dother=v1_probe -c b.c",
        "a.o b.o -o out.a",
        &["b.o: already has the name v1_probe, which probe"],
    );
    refused(
        "gcc -c b.c; objcopy --redefine-sym other=other.fence_v1 b.o c.o",
        "a.o b.o c.o -o out.a",
        &["c.o: already has the name other.fence_v1"],
    );
}

#[test]
fn outputs_that_cannot_be() {
    refused("", "a.o -o out.o", &["out.o: is named as neither"]);
    refused("", "a.o -o out.a -o ./out.a", &["its own name"]);
    refused("mkdir out.a", "a.o -o out.a", &["out.a: exists and is not a regular file"]);
    refused("ar qc in.a a.o; ln -s in.a link.a", "in.a -o link.a", &["is also the input in.a"]);
    refused("ar qcT in.a a.o", "in.a -o out.a --map a.o", &["a.o: is also the input"]);
    refused("touch libv1_x.so", "a.o -o libx.so", &["libv1_x.so: is in the way"]);
}

#[test]
fn one_failed_output_holds_back_the_others() {
    refused("", "a.o -o out.a -o libv1.so --map out.map -l absent", &["-labsent"]);
    refused("", "a.o -o libv1.so --driver absent-cc", &["absent-cc: was not found"]);
}

#[test]
fn a_name_past_the_limit() {
    refused(
        r#"printf '.globl %s\n' "$(head -c 1048577 /dev/zero | tr '\0' a)" >long.s; gcc -c long.s"#,
        "a.o long.o -o out.a",
        &["long.o: has a name longer than the limit of 1048576 bytes"],
    );
}
