use super::*;

const WHEEL: &str = "amd_aiter-1.2-py3-none-any.whl";

/// Lays the tree out in `site` as pip would install it, and packs that as a wheel in `dist`.
fn install_and_pack(toy: &Sandbox) {
    let metadata = "site/amd_aiter-1.2.dist-info";
    toy.write(
        &format!("{metadata}/METADATA"),
        "Metadata-Version: 2.1\nName: amd-aiter\nVersion: 1.2\n",
    );
    toy.write(&format!("{metadata}/WHEEL"), "Wheel-Version: 1.0\nTag: py3-none-any\n");
    toy.write("site/toy/__init__.py", "raise ImportError");
    toy.sh(&format!(
        "cp -r tree site/toy_meta; mv site/toy_meta/LICENSE {metadata}
         mkdir dist; cd site; python3 -m zipfile -c ../dist/{WHEEL} *"
    ));
}

fn pin(toy: &Sandbox, sha256: &str) {
    let source = format!("{{ pypi: amd-aiter==1.2, sha256: '{sha256}' }}");
    edit(toy, "policy.yaml", "{ path: tree }", &source);
}

fn planned_source(toy: &Sandbox, options: &str) -> serde_json::Value {
    let run = toy.run(&format!("{BUILD} --plan --format json {options}")).exits(0);
    assert!(!run.stderr.contains("warning"), "{run}");
    run.json()["source"].clone()
}

/// Adds a member to the wheel. `contents` is a Python expression.
fn add_member(toy: &Sandbox, name: &str, contents: &str) {
    toy.sh(&format!(
        r#"python3 -c "import zipfile
with zipfile.ZipFile('dist/{WHEEL}', 'a', zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
    wheel.writestr('{name}', {contents})""#
    ));
}

#[test]
fn every_form_of_one_source_has_one_hash() {
    let toy = toy();
    install_and_pack(&toy);
    toy.write("tree/scripts/__pycache__/generate.pyc", "litter");
    let checkout = planned_source(&toy, "");
    for form in ["site", "site/toy", "site/toy_meta", &format!("dist/{WHEEL}")] {
        let source = planned_source(&toy, &format!("--aiter {form}"));
        assert_eq!((&source["sha256"], &source["version"]), (&checkout["sha256"], &"1.2".into()));
    }
    toy.write("tree/gpu/gfx90a/asm/toy.co", "other code");
    assert_ne!(planned_source(&toy, "")["sha256"], checkout["sha256"]);
}

#[test]
fn the_pinned_release_is_downloaded_once() {
    let toy = toy().env("PIP_NO_INDEX", "1");
    install_and_pack(&toy);
    let links = toy.path("dist");
    let toy = toy.env("PIP_FIND_LINKS", links);
    let sha256 = toy.sh("sha256sum dist/*")[..64].to_owned();
    pin(&toy, &sha256.to_uppercase());
    assert_eq!(planned_source(&toy, "")["wheel_sha256"], sha256);
    toy.sh("truncate -s 100 cache/symfence/wheels/*");
    assert_eq!(planned_source(&toy, "")["origin"], "amd-aiter==1.2");
    toy.sh("rm dist/*");
    toy.sh(&format!("{BUILD} -o libmha_bwd.a"));
    assert_eq!(answers(&toy, "libmha_bwd.a"), ALL_SHAPES);
    toy.run(&format!("rm -r cache; {BUILD}")).exits(2).complains("--aiter");
}

#[test]
fn a_wrong_hash_is_refused_and_nothing_is_kept() {
    let toy = toy().env("PIP_NO_INDEX", "1");
    install_and_pack(&toy);
    let found = toy.sh("sha256sum dist/*")[..64].to_owned();
    pin(&toy, &"0".repeat(64));
    for build in [format!("PIP_FIND_LINKS=$PWD/dist {BUILD}"), format!("{BUILD} --aiter dist/*")] {
        toy.run(&build).exits(2).complains(&format!("has sha256 {found}, but the policy pins 00"));
    }
    assert_eq!(toy.list("cache/symfence/wheels"), [""; 0]);
    assert!(!toy.path("b").exists());
    toy.sh("mv dist/* amd_aiter-1.3-py3-none-any.whl");
    toy.run(&format!("{BUILD} --plan --aiter *.whl")).exits(0).complains("no hash is checked");
}

#[test]
fn a_wrong_source_says_what_was_looked_for() {
    let toy = toy();
    let refused = |path: &str| toy.run(&format!("{BUILD} --aiter {path}")).exits(2);
    refused("nowhere").complains("nowhere: cannot read the AITER source");
    refused("main.cpp").complains("main.cpp: is not a wheel");
    refused("/dev/null").complains("is not a folder or a wheel");
    refused("tree/src").complains("./toy_meta/ and ./").complains("include/toy.h");
    let built_in = toy.run("symfence build fmha-v3 --aiter tree").exits(2);
    built_in.complains("csrc/cpp_itfs/mha_fwd_generate.py").complains("its own `recipe`");
    assert!(!toy.path("b").exists() && !toy.path("symfence-build").exists());
}

#[test]
fn the_source_is_never_written_to() {
    let toy = toy();
    let litter = "Path(__file__).with_name('litter').touch()\nfunction, pattern";
    edit(&toy, "tree/scripts/generate.py", "function, pattern", litter);
    let state = || toy.sh("find tree -printf '%p %C@\\n' | sort");
    let before = state();
    toy.sh(&format!("{BUILD} --plan"));
    for options in ["--build-dir tree/new/b", "--build-dir b -o tree/libmha_fwd.a"] {
        let run = toy.run(&format!("symfence build policy.yaml {options}")).exits(2);
        run.complains("is inside the source");
    }
    assert_eq!(state(), before);
}

#[test]
fn a_wheel_cannot_write_outside_or_unpack_without_limit() {
    for (name, contents, message) in [
        ("toy_meta/include/../../../../escaped", "b'x'", "is not a path inside it"),
        ("/escaped", "b'x'", "is not a path inside it"),
        ("toy_meta/include/huge.h", "bytes(257 << 20)", "past the limit of 256 MiB"),
    ] {
        let toy = toy();
        install_and_pack(&toy);
        add_member(&toy, name, contents);
        toy.run(&format!("{BUILD} --aiter dist/*")).exits(2).complains(message);
        assert_eq!(toy.sh("find . -name escaped -o -name huge.h"), "");
    }
}

#[test]
fn a_damaged_member_of_a_wheel_is_named() {
    let toy = toy();
    install_and_pack(&toy);
    let path = format!("dist/{WHEEL}");
    let mut wheel = toy.read(&path);
    let name = b"toy_meta/include/toy.h";
    let header_end =
        wheel.windows(name.len()).position(|bytes| bytes == name).unwrap() + name.len();
    wheel[header_end + 40] ^= 1;
    toy.write(&path, wheel);
    toy.run(&format!("{BUILD} --aiter dist/*")).exits(2).complains("include/toy.h is damaged");
}

#[test]
fn a_recipe_cannot_name_a_path_outside_its_tree() {
    for (from, to) in [
        ("inputs: [include", "inputs: [../launcher, include"),
        ("gpu/{arch}", "/gpu/{arch}"),
        ("{ toy: LICENSE }", "{ ../toy: LICENSE }"),
        ("  bwd:", "  ../bwd:"),
    ] {
        let toy = toy();
        edit(&toy, "recipe.yaml", from, to);
        toy.run(BUILD).exits(2).complains("recipe.yaml:");
        assert!(!toy.path("b").exists());
    }
}

#[test]
fn a_recipe_can_be_in_the_policy_and_bring_its_own_files() {
    let toy = toy();
    toy.sh("mv tree/scripts tools");
    edit(&toy, "recipe.yaml", ", scripts/generate.py]", "]\nfiles: [tools]");
    edit(
        &toy,
        "recipe.yaml",
        "script: scripts/generate.py",
        "script: '{recipe}/tools/generate.py'",
    );
    let inline = format!("\n{}", toy.read_text("recipe.yaml")).replace('\n', "\n    ");
    edit(&toy, "policy.yaml", " recipe.yaml", &inline);
    let build = "rm -f recipe.yaml; cd tools; symfence build ../policy.yaml -o ../libmha_bwd.a --build-dir ../b";
    toy.sh(build);
    assert_eq!(answers(&toy, "libmha_bwd.a"), ALL_SHAPES);
    edit(&toy, "tools/generate.py", "return -1;", "return -2;");
    edit(&toy, "tools/generate.py", "[64, 128]", "[64]");
    toy.sh(build);
    assert_eq!(answers(&toy, "libmha_bwd.a"), "6400 6401 6410 6411 -2 -2 -2 -2 ");
}
