use serde_json::json;

use super::*;

#[test]
fn a_plan_lists_kernels_shapes_and_cost_with_no_compiler() {
    let toy = toy().env("ROCM_PATH", "/nowhere");
    edit(&toy, "policy.yaml", "select: {}", "select: { dtype: BF16, mask: [false, true] }");
    edit(&toy, "policy.yaml", "[tiles] }", "[tiles], select: { mask: true } }");
    let plan = toy.run(&format!("{BUILD} --plan --format json")).exits(0).json();
    let backward = &plan["libraries"][0];
    let kernels = ["toy_bwd_d128_bf16_mask", "toy_bwd_d64_bf16_mask", "toy_helper_0"];
    assert_eq!(backward["kernels"], json!(kernels));
    assert_eq!(backward["unreferenced_kernels"], 1);
    let shapes = json!([{ "dtype": ["bf16"], "head_size": ["64", "128"], "mask": ["true"] }]);
    assert_eq!(backward["serves"][0]["shapes"], shapes);
    let text = toy.run(&format!("{BUILD} --plan")).exits(0);
    text.prints("dtype=bf16 head_size=64,128 mask=true").prints("estimated CPU time: 70 s (2 min");
    assert_eq!(toy.list("b/objects"), [""; 0]);
}

#[test]
fn kernels_of_different_kinds_share_no_batch() {
    let toy = toy();
    let sizes = || {
        let plan = toy.run(&format!("{BUILD} --plan --batch 100 --format json")).exits(0).json();
        plan["libraries"][0]["batch_sizes"].clone()
    };
    assert_eq!(sizes(), json!([9]));
    edit(&toy, "recipe.yaml", "batch: 4", "batch_by: ['?f16', 'fp*']");
    assert_eq!(sizes(), json!([1, 4, 4]));
    edit(&toy, "recipe.yaml", "fp*", "d64_fp*");
    toy.run(BUILD).exits(2).complains("cannot match one word");
}

#[test]
fn a_raw_filter_narrows_the_selection() {
    let toy = toy();
    edit(&toy, "policy.yaml", "select: {}", "select: { head_size: 64 }");
    edit(&toy, "policy.yaml", "[tiles] }", "[tiles], filters: { tiles: '*_fp16_*' } }");
    toy.sh(&format!("{BUILD} -o libmha_bwd.a"));
    assert_eq!(answers(&toy, "libmha_bwd.a"), "6400 6401 -1 -1 -1 -1 -1 -1 ");
}

#[test]
fn a_generator_that_ignores_the_selection_is_refused() {
    let toy = toy();
    edit(&toy, "policy.yaml", "select: {}", "select: { head_size: 64 }");
    edit(&toy, "tree/scripts/generate.py", "fnmatch.fnmatch(name, pattern)", "True");
    toy.run(BUILD).exits(2).complains("wrote d128_bf16_mask, which is not selected");
}

#[test]
fn every_compile_line_says_whether_its_library_has_ck() {
    let toy = toy();
    toy.sh(BUILD);
    for line in toy.sh("ninja -C b -t commands").lines() {
        let expected = if line.contains("objects/fwd/") { "0" } else { "1" };
        assert!(line.contains(&format!(" -DENABLE_CK={expected} ")), "{line}");
        assert_eq!(line.contains("-Isource/tiles"), expected == "1", "{line}");
    }
}

#[test]
fn forbidding_ck_refuses_what_needs_it_before_anything_is_done() {
    let toy = toy();
    toy.run(&format!("ENABLE_CK=0 {BUILD}")).exits(2).complains("need it: bwd (tiles)");
    toy.run(&format!("ENABLE_CK=maybe {BUILD}")).exits(2).complains("ENABLE_CK: is \"maybe\"");
    edit(&toy, "policy.yaml", "  flags:", "  enable_ck: false\n  flags:");
    toy.run(&format!("ENABLE_CK=1 {BUILD}")).exits(2).complains("enable_ck: forbids CK");
    assert!(!toy.path("b").exists());
    toy.sh("rm -r tree/tiles");
    assert_eq!(compiled(&toy, &format!("{BUILD} -o libmha_fwd.a")), ["load"]);
    edit(&toy, "policy.yaml", "enable_ck: false", "enable_ck: true");
    toy.run(BUILD).exits(2).complains("tiles: is not in the source, and bwd needs CK");
}

#[test]
fn each_architecture_gets_its_own_code_objects() {
    let toy = toy();
    edit(&toy, "policy.yaml", "[gfx942]", "[GFX90A, gfx942]");
    let result = toy.run(&format!("{BUILD} -o libmha_fwd.a --format json")).exits(0).json();
    toy.write("load.cpp", "#include \"toy.h\"\nint main() { return toy::load(); }");
    toy.sh("gcc -Itree/include load.cpp runtime.c libmha_fwd.a -o load");
    for (number, architecture) in ["gfx90a", "gfx942"].iter().enumerate() {
        let folder = result["environment"][number]["value"].as_str().unwrap();
        let loaded = toy.sh(&format!("TOY_ASM_DIR='{folder}' ./load"));
        assert_eq!(loaded, format!("file: toy code for {architecture}\n"));
    }
}
