//! The COMPILE_FAIL tier of a real package: misuse does not build, each for its own reason.

#[path = "../support/mod.rs"]
mod support;

use support::packaged::{configure_tests, packaged};

const CTEST: &str = "ctest --test-dir tests --output-on-failure --no-tests=error -L COMPILE_FAIL";

#[test]
fn each_misuse_fails_for_its_reason_with_gcc() {
    let sandbox = packaged("fmha-v3");
    configure_tests(&sandbox, "-DCMAKE_CXX_COMPILER=g++");
    let run = sandbox.run(CTEST).exits(0);
    run.prints("fwd_internal").prints("bwd_mixed_types").prints("fwd_string_abi");

    // Neither another failure nor a success passes for the expected one.
    for (source, verdict) in
        [("#error other", "failed, but not with"), ("int main() {}", "was built")]
    {
        let script =
            format!("echo '{source}' | tee $P/tests/fwd_internal/*.cpp; {CTEST} -R fwd_internal");
        sandbox.run(&script).exits(8).prints(verdict);
    }
}

#[test]
fn each_misuse_fails_for_its_reason_with_clang_and_lld() {
    let sandbox = packaged("fmha-v3");
    configure_tests(&sandbox, "-DCMAKE_CXX_COMPILER=clang++ -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld");
    sandbox.sh(&format!("{CTEST} -R fwd"));
}
