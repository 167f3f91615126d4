//! What a package holds.

use goblin::elf::Elf;
use serde_json::json;

use super::{MAKE, PACKAGE, with_package, with_source};

#[test]
fn a_package_has_its_fixed_layout_and_sums_that_sha256sum_accepts() {
    let sandbox = with_package();
    assert_eq!(sandbox.list("dist"), ["one-tiles-1.2.3", "one-tiles-1.2.3.tar.gz"]);
    let listing = sandbox.sh("cd $P; find . ! -type d -printf '%P %l\\n' | sed 's/ $//' | sort");
    assert_eq!(listing, include_str!("../../../fixtures/package/tiles.listing"));
    let checked = sandbox.sh("cd $P; sha256sum --strict -c SHA256SUMS | wc -l");
    assert_eq!(checked, sandbox.sh("find $P -type f ! -name SHA256SUMS | wc -l"));
    sandbox.sh("tar xzf $P.tar.gz; diff -r --no-dereference one-tiles-1.2.3 $P");
}

#[test]
fn the_libraries_and_the_manifest_agree_on_names_and_versions() {
    let sandbox = with_package();
    let manifest = sandbox.run("cat $P/manifest.json").json();
    let library = &manifest["libraries"][0];
    assert_eq!(library["exports"], json!(["one_tiles_release", "one_tiles_side"]));
    assert_eq!(manifest["sources"][0]["sha256"], sandbox.sh("sha256sum src/libtiles.a")[..64]);

    let bytes = sandbox.read(&format!("{PACKAGE}/lib/libone_tiles.so"));
    let shared = Elf::parse(&bytes).unwrap();
    assert_eq!(shared.soname, Some("libone_tiles.so.1"));
    assert_eq!(library["needed"], json!(shared.libraries));
    let functions =
        sandbox.sh("nm -D --defined-only $P/lib/libone_tiles.so | awk '$2 != \"A\" {print $3}'");
    assert_eq!(functions, "one_tiles_release@@ONE_TILES_1\none_tiles_side@@ONE_TILES_1\n");

    for form in ["a", "so"] {
        let script =
            format!("cp $P/lib/libone_tiles.{form} copy.{form}; symfence inspect copy.{form}");
        let hash = manifest["source_sha256"].as_str().unwrap();
        sandbox.run(&script).exits(0).prints("1.2.3").prints(&hash[..12]);
    }
}

#[test]
fn flags_override_the_policy_and_two_releases_share_a_program() {
    let sandbox = with_package();
    sandbox.sh("sh $FIXTURES/package/tiles/make.sh other 2");
    let script = "symfence package other/policy.yaml --namespace two --version 2.0 --format json";
    assert_eq!(sandbox.run(script).exits(0).json()["folder"], "dist/two-tiles-2.0");
    sandbox.write("1.c", "#include <one/tiles.h>\nint first(void) { return tiles_release(); }");
    sandbox.write("2.c", "#include <two/tiles.h>\nint first(void);\nint main(void) { return 10 * first() + tiles_release(); }");
    for form in ["", "-static"] {
        let script = format!(
            "export PKG_CONFIG_PATH=$P/lib/pkgconfig:dist/two-tiles-2.0/lib/pkgconfig
             cc 1.c 2.c $(pkg-config --cflags --libs one_tiles{form} two_tiles{form})
             LD_LIBRARY_PATH=$P/lib:dist/two-tiles-2.0/lib ./a.out"
        );
        sandbox.run(&script).exits(12);
    }
    let both = "cc -fsyntax-only -include 1.c 2.c -I$P/include -Idist/two-tiles-2.0/include";
    sandbox.run(both).exits(1).complains("two packages of tiles in one file");
}

#[test]
fn cxx_exports_are_called_through_the_header_or_after_adopt() {
    let sandbox = crate::support::Sandbox::new();
    sandbox.sh("cp $FIXTURES/package/shapes/* .; c++ -c -fPIC shapes.cpp");
    sandbox.run("symfence package policy.yaml").exits(0).complains("shapes::Square::area");
    let sandbox = sandbox.env("P", "dist/one-shapes-1.0.0");
    sandbox.sh(
        "c++ use.cpp -I$P/include $P/lib/libone_shapes.a; ./a.out; symfence verify $P --strict",
    );
    sandbox.sh("c++ -c use.cpp -I$P/include -DUSE_MEMBER -DONE_SHAPES_ADOPTED
         symfence adopt use.o --package $P -o adopted.o
         c++ adopted.o $P/lib/libone_shapes.so -Wl,-rpath,$P/lib; ./a.out");
}

#[test]
fn each_of_several_libraries_has_a_fence_of_its_own() {
    let sandbox = with_source();
    sandbox.write("src/two.yaml", include_str!("../../../fixtures/package/two-libraries.yaml"));
    sandbox.write("main.c", "#include <one/tiles.h>\nint one_other_release(void);\nint main(void) { return 10 * tiles_release() + one_other_release(); }");
    sandbox.sh(
        "c++ -c -fPIC -Isrc/include -DRELEASE=2 -Dtiles_release=other_release src/tiles.cpp -o src/other.o
         symfence package src/two.yaml
         cc main.c $(PKG_CONFIG_PATH=$P/lib/pkgconfig pkg-config --cflags --libs one_tiles_a-static one_tiles_b-static)",
    );
    sandbox.run("./a.out").exits(12);
}

#[test]
fn a_policy_as_people_save_it_gives_the_same_package() {
    let sandbox = with_source();
    let clean = sandbox.read_text("src/policy.yaml").replace("1.2.3", "\"1.10\"");
    let package = |policy: &str| {
        sandbox.write("src/policy.yaml", policy).sh(&format!("rm -rf dist; {MAKE}"));
        sandbox.read("dist/one-tiles-1.10.tar.gz")
    };
    let expected = package(&clean);
    let saved = format!("\u{feff}{}", clean.replace("\"1.10\"", "1.10").replace('\n', " \r\n"));
    assert!(package(&saved) == expected);
}

#[test]
fn a_second_run_touches_nothing_unless_something_changed() {
    let sandbox = with_package();
    let files = || sandbox.sh("find dist -mindepth 1 -printf '%p %i %T@\\n' | sort");
    let before = files();
    assert_eq!(sandbox.run(&format!("{MAKE} --format json")).exits(0).json()["changed"], false);
    assert_eq!(files(), before);

    for damage in [
        "echo > $P/extra",
        "rm $P/lib/*.a",
        "truncate -s -1 $P.tar.gz",
        "echo >> src/include/tiles.h",
    ] {
        let run = sandbox.run(&format!("{damage}; {MAKE} --format json")).exits(0);
        assert_eq!(run.json()["changed"], true, "{damage}");
        sandbox.sh("symfence verify $P; symfence verify $P.tar.gz");
    }
}

#[test]
fn the_policies_that_ship_fit_the_schema() {
    crate::support::Sandbox::new()
        .sh("python3 $FIXTURES/policy/validate.py $ROOT/docs/schemas/policy.schema.json \
           $(grep -l ^format: $ROOT/policies/*.yaml) $FIXTURES/policy/*.yaml $FIXTURES/package/tiles/policy.yaml");
}

#[test]
fn the_prebuilt_template_works_as_written() {
    let sandbox = crate::support::Sandbox::new();
    sandbox
        .write("example.h", "int example_f(void);")
        .write("e.c", "int example_f(void) { return 1; }");
    sandbox.sh("cc -c -fPIC e.c; ar rc libexample.a e.o
         symfence init prebuilt --namespace null; symfence package symfence.yaml
         symfence verify dist/null-example-1.0.0");
}
