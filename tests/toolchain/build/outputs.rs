use super::*;

#[test]
fn batched_and_unbatched_libraries_give_the_same_answers() {
    let toy = toy();
    let batched = compiled(&toy, &format!("{BUILD} -o libmha_bwd.a"));
    assert_eq!(batched, ["toy_bwd_api", "toy_bwd_d128_*", "toy_bwd_d64_*", "toy_helper_0"]);
    assert_eq!(answers(&toy, "libmha_bwd.a"), ALL_SHAPES);
    assert_eq!(compiled(&toy, &format!("{BUILD} -o libmha_bwd.a --batch 1")).len(), 8);
    assert_eq!(answers(&toy, "libmha_bwd.a"), ALL_SHAPES);
    let members = toy.sh("ar t libmha_bwd.a");
    assert_eq!(members.lines().count(), 8 + 3, "a stale member:\n{members}");
}

#[test]
fn the_extension_or_the_variable_picks_the_form() {
    let toy = toy();
    toy.run(BUILD).exits(0).prints("b/libmha_fwd.so").prints("TOY_ASM_DIR=");
    assert_eq!(toy.sh("ls b/lib*"), "b/libmha_bwd.so\nb/libmha_fwd.so\n");
    toy.sh(&format!("rm b/lib*; AITER_BUILD_STATIC=1 {BUILD}"));
    assert_eq!(toy.sh("ls b/lib*"), "b/libmha_bwd.a\nb/libmha_fwd.a\n");
    toy.sh(&format!("AITER_BUILD_STATIC=1 {BUILD} -o out/libmy_fwd.so.2 -o out/bwd.a"));
    toy.run("readelf -d out/libmy_fwd.so.2").prints("soname: [libmy_fwd.so.2]");
    toy.run("nm -DC --defined-only out/libmy_fwd.so.2").prints("T toy::load()");
    assert_eq!(answers(&toy, "out/bwd.a"), ALL_SHAPES);
}

#[test]
fn an_output_must_name_a_library_and_a_form() {
    let toy = toy();
    for name in ["libmha.a", "libmha_fwd_bwd.a", "libmha_fwd.dll", "libmha_fwdx.so"] {
        toy.run(&format!("{BUILD} -o {name}")).exits(2).complains(name).complains("libmha_bwd.a");
    }
}

#[test]
fn the_named_ar_gets_its_members_through_a_response_file() {
    let toy = toy();
    toy.write("my ar", "#!/bin/sh\necho \"$#\" >\"$LOG.ar\"\nexec llvm-ar \"$@\"\n");
    toy.sh(&format!("chmod +x 'my ar'; {BUILD} -o own/libmha_bwd.a"));
    toy.sh(&format!("AITER_AR_BIN='./my ar' {BUILD} -o libmha_bwd.a"));
    assert_eq!(toy.read_text("log.ar"), "3\n");
    assert_eq!(toy.read("libmha_bwd.a"), toy.read("own/libmha_bwd.a"));
    toy.sh(&format!("AITER_AR_BIN=ar {BUILD} -o libmha_bwd.a"));
    assert_eq!(answers(&toy, "libmha_bwd.a"), ALL_SHAPES);
    toy.run(&format!("AITER_AR_BIN=no-ar {BUILD}")).exits(2).complains("AITER_AR_BIN: no-ar");
}

#[test]
fn libraries_are_the_same_from_any_folder_and_hold_no_path() {
    let (one, other) = (toy(), toy());
    let outputs = "-o libmha_bwd.a -o libmha_bwd.so -o libmha_fwd.a";
    for toy in [&one, &other] {
        edit(toy, "policy.yaml", "flags: []", "flags: [-g]");
    }
    one.sh(&format!("{BUILD} {outputs} -j1"));
    let odd = r#"'a $b: "c" #d'"#;
    other.sh(&format!(
        "mkdir {odd}; mv tree *.yaml {odd}; find {odd} -exec touch -d 2001-01-01 {{}} +
         symfence build {odd}/policy.yaml --build-dir {odd}/{odd} {outputs} -j4"
    ));
    for name in ["libmha_bwd.a", "libmha_bwd.so", "libmha_fwd.a"] {
        assert!(one.read(name) == other.read(name), "{name} differs");
        one.run(&format!(r#"grep -F -e "$PWD" -e "$ROCM_PATH" {name}"#)).exits(1);
    }
}

#[test]
fn compile_commands_can_be_run_and_refused_flags_are_recorded() {
    let toy = toy();
    let result = toy.run(&format!("{BUILD} --format json")).exits(0).json();
    let library = &result["libraries"][0];
    assert_eq!(library["dropped_flags"], serde_json::json!(["-mllvm --no-such-option"]));
    let flags = library["flags"].to_string();
    assert!(flags.contains("-fgpu-flush-denormals-to-zero") && !flags.contains("ANCIENT"));

    let commands: serde_json::Value =
        serde_json::from_slice(&toy.read("b/compile_commands.json")).unwrap();
    assert_eq!(commands.as_array().unwrap().len(), 5);
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let object = format!("b/{}", text(&commands[0]["output"]));
    let before = toy.read(&object);
    std::fs::remove_file(toy.path(&object)).unwrap();
    let words: Vec<_> = commands[0]["arguments"].as_array().unwrap().iter().map(text).collect();
    let mut again = std::process::Command::new(&words[0]);
    again.args(&words[1..]).current_dir(text(&commands[0]["directory"])).status().unwrap();
    assert!(toy.read(&object) == before);
}

#[test]
fn a_flag_stays_text_in_the_ninja_file() {
    let toy = toy();
    let flag = r#"flags: ['-DBONUS=sizeof("$(touch x) `y` ; $z ''")*100000']"#;
    edit(&toy, "policy.yaml", "flags: []", flag);
    toy.sh(&format!("{BUILD} -o libmha_bwd.a"));
    assert!(answers(&toy, "libmha_bwd.a").starts_with("2206400 "));
    edit(&toy, "policy.yaml", "flags: [", r#"flags: ["-DA=\nbuild x: phony", "#);
    toy.run(BUILD).exits(2).complains("cannot be in a ninja file");
}
