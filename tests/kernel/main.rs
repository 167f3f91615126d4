//! The KERNEL tier of real packages: results on a GPU against the CPU reference.

#[path = "../support/mod.rs"]
mod support;

use support::packaged::{configure_tests, packaged};

#[test]
#[ignore = "needs ROCm and a gfx942 GPU: cargo test --test kernel -- --ignored"]
fn kernels_match_the_cpu_reference() {
    for policy in ["fmha-v3", "fmha-ck"] {
        let sandbox = packaged(policy);
        configure_tests(&sandbox, "");
        let ctest = "ctest --test-dir tests --output-on-failure --no-tests=error -L KERNEL";
        let run = sandbox.run(&format!("cmake --build tests; {ctest}")).exits(0);
        assert!(!run.stdout.contains("Skipped"), "no GPU was found\n{run}");
    }
}
