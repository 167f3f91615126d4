//! The audit commands on AITER itself.

use crate::support::{aiter, owners};

#[test]
fn the_wheel_has_no_host_library_and_so_is_not_clean() {
    // 2,501 `.co` files and 112 `.hsaco` files.
    aiter::sandbox().run("symfence check \"$WHEEL\"").exits(2).complains("2613 GPU code objects");
}

#[test]
fn plain_builds_leak_ck_and_their_owners_agree_with_llvm_cxxfilt() {
    for policy in ["fmha-v3", "fmha-ck"] {
        let sandbox = aiter::sandbox().env("BUILD", aiter::shared_build(policy));
        let files = "\"$BUILD\"/libmha_fwd.a \"$BUILD\"/libmha_bwd.a";
        assert!(owners::assert_agreement(&sandbox, files, &["ck_tile", "aiter", "std"]) > 20);
        sandbox.run(&format!("symfence check {files}")).exits(1).prints("ck_tile::");
        let inspection = sandbox.run("symfence inspect \"$BUILD\"/libmha_bwd.a").exits(0);
        inspection.prints("gfx942: ").prints("AITER: ").prints("CK: ");
    }
}
