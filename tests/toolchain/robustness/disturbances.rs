//! Whatever happens to a run of `isolate`, the earlier output survives whole or the new one is complete.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::Random;
use crate::support::Sandbox;

const ISOLATE: &str = "symfence isolate in.a --export 'LLVM*' -o out/lib.a --namespace";

/// `out/lib.a` is an earlier output, `old.a` a copy of it, and `new.a` what the next run should write.
fn with_earlier_output() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        r#"cp "$(llvm-config --libdir)/libLLVMObject.a" in.a; cp in.a pristine.a
        {ISOLATE} new; cp out/lib.a new.a; {ISOLATE} old; cp out/lib.a old.a"#
    ));
    sandbox
}

fn next_run_works(sandbox: &Sandbox) {
    sandbox.sh(&format!("cmp in.a pristine.a; {ISOLATE} new; cmp out/lib.a new.a"));
    assert_eq!(sandbox.list("out"), ["lib.a"]);
}

#[test]
fn sigkill_at_any_point() {
    let (sandbox, mut random) = (with_earlier_output(), Random(3));
    let start = Instant::now();
    sandbox.sh(&format!("{ISOLATE} old"));
    let whole_run = start.elapsed();
    for _ in 0..20 {
        let mut run =
            sandbox.command(&format!("exec {ISOLATE} new")).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run * random.below(110) as u32 / 100);
        run.kill().unwrap();
        run.wait().unwrap();
        sandbox.sh("cmp -s out/lib.a old.a || cmp out/lib.a new.a; cp old.a out/lib.a");
    }
    next_run_works(&sandbox);
}

#[test]
fn ctrl_c_stops_the_linker_and_leaves_nothing() {
    let sandbox = with_earlier_output();
    sandbox
        .write("driver", "#!/bin/sh\nsleep 600 &\necho $! >linker.tmp; mv linker.tmp linker\nwait")
        .sh("chmod +x driver");
    let mut run = sandbox
        .command(&format!("exec {ISOLATE} new -o out/libnew.so --driver ./driver"))
        .spawn()
        .unwrap();
    while !sandbox.path("linker").exists() {
        assert_eq!(run.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(10));
    }
    sandbox.sh(&format!("kill -INT {}", run.id()));
    assert_eq!(run.wait().unwrap().signal(), Some(2));
    // A process that nobody has waited for yet has ended too.
    let state = sandbox.run("cut -d' ' -f3 /proc/$(cat linker)/stat").stdout;
    assert!(matches!(&*state, "" | "Z\n"), "{state}");
    assert_eq!(sandbox.list("out"), ["lib.a"]);
    sandbox.sh("cmp out/lib.a old.a");
}

/// Runs `isolate` in a mount namespace of its own, after `mount` has made `out` unfit.
fn fails_on(mount: &str, message: &str) {
    let sandbox = with_earlier_output();
    let script =
        format!("set -e; {mount}; {ISOLATE} new || echo $?; cmp out/lib.a old.a; ls -A out");
    let run = sandbox.write("script", script).run("unshare --map-root-user --mount bash script");
    assert_eq!(run.exits(0).complains(message).stdout, "2\nlib.a\n");
    next_run_works(&sandbox);
}

#[test]
fn a_full_disk() {
    let mount = "mount -t tmpfs -o size=$(($(wc -c <old.a) * 3 / 2)) none out; cp old.a out/lib.a";
    fails_on(mount, "out/lib.a: cannot write: No space left");
}

#[test]
fn a_read_only_folder() {
    fails_on("mount --bind -o ro out out", "out: cannot write: Read-only");
}

#[test]
fn several_runs_on_one_output() {
    let sandbox = with_earlier_output();
    sandbox.sh(&format!(
        "for name in new old new old new old; do {ISOLATE} $name & runs+=($!); done
        for run in ${{runs[@]}}; do wait $run; done
        cmp -s out/lib.a old.a || cmp out/lib.a new.a"
    ));
    next_run_works(&sandbox);
}

#[test]
fn an_input_that_changes_ends_the_run_with_no_output() {
    // The shared object is linked first, so the archive is written from the changed input.
    let overwrite = "printf X | dd of=in.a bs=1 seek=500000 conv=notrunc";
    for (change, message) in
        [(overwrite, "in.a: changed while it was being read"), ("truncate -s 99 in.a", "cut short")]
    {
        let sandbox = with_earlier_output();
        sandbox
            .write("driver", format!("#!/bin/sh\n{change}\nexec c++ -fuse-ld=lld \"$@\""))
            .sh("chmod +x driver");
        sandbox
            .run(&format!("{ISOLATE} new -o out/libnew.so --driver ./driver"))
            .exits(2)
            .complains(message);
        sandbox.sh("cmp out/lib.a old.a; cp pristine.a in.a");
        next_run_works(&sandbox);
    }
}
