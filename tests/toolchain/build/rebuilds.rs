use super::*;

const BACKWARD: [&str; 4] = ["toy_bwd_api", "toy_bwd_d128_*", "toy_bwd_d64_*", "toy_helper_0"];
const NOTHING: [&str; 0] = [];

#[test]
fn what_changes_no_compile_recompiles_nothing() {
    let toy = toy();
    toy.run(BUILD).exits(0).complains("9/9 kernels, 5/5 objects, 0 s left");
    let written = toy.sh("stat -c '%n %y' b/lib*");
    assert_eq!(compiled(&toy, BUILD), NOTHING);

    edit(&toy, "policy.yaml", "toy1\nversion: 1.0.0", "other\nversion: 2.0.0");
    toy.sh("find tree -exec touch {} +; mv b moved; cp -a moved b");
    assert_eq!(compiled(&toy, &BUILD.replace("./launcher", "'env ./launcher'")), NOTHING);
    assert_eq!(toy.sh("stat -c '%n %y' b/lib*"), written);

    toy.write("tree/gpu/gfx942/asm/toy.co", "other code");
    assert_eq!(compiled(&toy, BUILD), NOTHING);
    assert_eq!(toy.read_text("b/source/gpu/gfx942/asm/toy.co"), "other code");
}

#[test]
fn a_header_rebuilds_its_users_even_with_its_old_size_and_time() {
    let toy = toy();
    toy.sh(&format!("{BUILD}; cp -p tree/tiles/tiles.h old.h"));
    edit(&toy, "tree/tiles/tiles.h", "IsBf16 * 10", "IsBf16 * 20");
    toy.sh("touch -r old.h tree/tiles/tiles.h");
    assert_eq!(compiled(&toy, &format!("AITER_BUILD_STATIC=1 {BUILD}")), BACKWARD);
    assert!(answers(&toy, "b/libmha_bwd.a").starts_with("6400 6401 6420 "));

    toy.sh("rm tree/tiles/tiles.h; touch tree/tiles/other.h");
    toy.run(BUILD).exits(2).complains("'tiles.h' file not found");
}

#[test]
fn a_flag_rebuilds_its_library_and_a_compiler_everything() {
    let toy = toy();
    toy.write("rocm/bin/hipcc", "#!/bin/sh\nexec \"$REAL/bin/hipcc\" \"$@\"\n");
    let toy =
        toy.env("REAL", aiter::rocm()).env("ROCM_PATH", "rocm").env("AITER_BUILD_STATIC", "1");
    toy.sh(&format!("chmod +x rocm/bin/hipcc; {BUILD}"));
    edit(&toy, "recipe.yaml", "  bwd:\n", "  bwd:\n    flags: [-DBONUS=100000]\n");
    assert_eq!(compiled(&toy, BUILD), BACKWARD);
    assert!(answers(&toy, "b/libmha_bwd.a").starts_with("106400 "));

    edit(&toy, "rocm/bin/hipcc", "exec", "# A later release.\nexec");
    assert_eq!(compiled(&toy, BUILD).len(), 5);
}

#[test]
fn a_wider_selection_compiles_only_new_batches_and_a_narrower_one_none() {
    let toy = toy();
    let build = format!("{BUILD} -o libmha_bwd.a");
    edit(&toy, "policy.yaml", "select: {}", "select: { head_size: 64 }");
    toy.sh(&build);
    edit(&toy, "policy.yaml", "head_size: 64", "head_size: [64, 128]");
    assert_eq!(compiled(&toy, &build), ["toy_bwd_api", "toy_bwd_d128_*"]);
    edit(&toy, "policy.yaml", "[64, 128]", "128");
    assert_eq!(compiled(&toy, &build), ["toy_bwd_api"]);
    assert_eq!(answers(&toy, "libmha_bwd.a"), "-1 -1 -1 -1 12800 12801 12810 12811 ");
    assert!(!toy.sh("ar t libmha_bwd.a").contains("d64"));
}

#[test]
fn damage_to_the_build_folder_is_mended() {
    let toy = toy();
    let build = format!("{BUILD} -o libmha_bwd.a");
    toy.sh(&build);
    let before = toy.read("libmha_bwd.a");
    toy.sh("echo '#error' >>b/source/tiles/tiles.h; : >b/objects/bwd.a; : >libmha_bwd.a
            rm b/generated/bwd/*/toy_bwd_d64_bf16_mask.cpp b/objects/bwd/toy_helper*.o
            echo '[\"' >b/.symfence/probe.json");
    toy.sh(&build);
    assert!(toy.read("libmha_bwd.a") == before);
}

#[test]
fn a_header_that_only_device_code_includes_rebuilds_the_kernels() {
    let toy = toy();
    let build = format!("{BUILD} -o libmha_bwd.a");
    let include = "#ifdef __HIP_DEVICE_COMPILE__\n#include <gpu/outer.h>\n#endif\n#ifndef BONUS";
    edit(&toy, "tree/tiles/tiles.h", "#ifndef BONUS", include);
    toy.write("tree/tiles/gpu/outer.h", "#pragma once\n#include \"../gpu/inner.h\"\n");
    toy.write("tree/tiles/gpu/inner.h", "#include \"outer.h\"\n#define BONUS 1\n").sh(&build);
    assert_eq!(compiled(&toy, &build), NOTHING);
    let kernels = || toy.sh("cat b/objects/bwd/toy_bwd_d64*.o | sha256sum");
    let before = kernels();
    edit(&toy, "tree/tiles/gpu/inner.h", "BONUS 1", "BONUS 2");
    assert_eq!(compiled(&toy, &build), BACKWARD[1..]);
    assert_ne!(kernels(), before);
}
