use std::path::Path;

use super::*;

/// Makes a ROCm folder whose compiler gives `name` as its version.
fn rocm_at(toy: &Sandbox, folder: &str, name: &str) {
    let hipcc = format!(
        "#!/bin/sh\n[ \"$1\" != --version ] || exec echo '{name} clang version 19'\n\
         exec \"$REAL/bin/hipcc\" \"$@\"\n"
    );
    toy.write(&format!("{folder}/bin/hipcc"), hipcc).sh(&format!("chmod +x '{folder}/bin/hipcc'"));
}

#[test]
fn rocm_path_comes_before_path_and_a_compile_only_tree_is_told_apart() {
    let toy = toy().env("REAL", aiter::rocm());
    rocm_at(&toy, "a $b:c", "named");
    rocm_at(&toy, "on-path", "listed");
    rocm_at(&toy, "cache/symfence/rocm-sdk", "assembled");
    toy.sh("mkdir -p cache/symfence/rocm-sdk/runtime/conda-meta");
    let build = |variables: &str| {
        let run = toy.run(&format!("{variables} {BUILD} -o libmha_fwd.a --format json")).exits(0);
        let toolchain = run.json()["toolchain"].clone();
        assert_eq!(toolchain["compile_only"], run.stderr.contains("is a compile-only toolchain"));
        (toolchain["version"].as_str().unwrap().to_owned(), toolchain["compile_only"] == true)
    };
    let on_path = "PATH=$PWD/on-path/bin:$PATH";
    assert_eq!(
        build(&format!("{on_path} ROCM_PATH='a $b:c'")),
        ("named clang version 19".into(), false)
    );
    assert_eq!(build(&format!("{on_path} ROCM_PATH=")), ("listed clang version 19".into(), false));

    let has_rocm =
        Path::new("/opt/rocm/bin/hipcc").exists() || toy.run("type hipcc").code == Some(0);
    let assembled = ("assembled clang version 19".into(), true);
    assert_eq!(build("ROCM_PATH=") == assembled, !has_rocm);
}

#[test]
fn the_sdk_script_leaves_a_folder_with_other_files_alone() {
    let toy = toy();
    toy.run(r#""$ROOT/scripts/rocm-sdk" tree"#).exits(2).complains("is not empty");
    assert_eq!(toy.list("tree"), ["LICENSE", "gpu", "include", "scripts", "src", "tiles"]);
}
