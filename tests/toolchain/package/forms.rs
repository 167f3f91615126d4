//! The tarball, the wheel and the bill of materials.

use super::{MAKE, with_package, with_source};

#[test]
fn two_builds_give_the_same_bytes_and_hold_no_path() {
    let sandbox = with_source();
    sandbox.sh(&format!(
        "{MAKE} --wheel
         mkdir -p 'else where'; cp -r src 'else where/input'; cd 'else where/input'
         find . -exec touch -d 2001-02-03 {{}} +; chmod 600 COPYING; umask 077
         TZ=Asia/Tokyo RAYON_NUM_THREADS=1 symfence package \"$PWD/policy.yaml\" --wheel --out \"$PWD/../o,u$$t\"
         cd ../o,u*; for file in *.tar.gz *.whl; do cmp $file ../../dist/$file; done"
    ));
    sandbox.run("grep -rlF -e \"$PWD\" -e symfence-staging -e src/ $P").exits(1);
    let owners = sandbox.sh("TZ=UTC tar tvzf $P.tar.gz | awk '{print $2, $4, $5}' | sort -u");
    assert_eq!(owners, "0/0 1980-01-01 00:00\n");
}

#[test]
fn source_date_epoch_dates_every_form() {
    let sandbox = with_source();
    sandbox.run(&format!("SOURCE_DATE_EPOCH=today {MAKE}")).exits(2).complains("SOURCE_DATE_EPOCH");
    sandbox.sh(&format!("SOURCE_DATE_EPOCH=1700000000 {MAKE} --wheel"));
    let dates =
        sandbox.sh("TZ=UTC tar tvzf $P.tar.gz --full-time | awk '{print $4, $5}' | sort -u");
    assert_eq!(dates, "2023-11-14 22:13:20\n");
    assert_eq!(
        sandbox.run("cat $P/sbom.cdx.json").json()["metadata"]["timestamp"],
        "2023-11-14T22:13:20Z"
    );
    sandbox.run("python3 -m zipfile -l dist/*.whl").prints("2023-11-14 22:13:20");
    sandbox.sh(&format!("SOURCE_DATE_EPOCH=0 {MAKE}; python3 -m zipfile -t dist/*.whl"));
}

#[test]
fn the_bill_of_materials_is_valid_cyclonedx() {
    let sandbox = with_package();
    let validate = "python3 $FIXTURES/package/validate_sbom.py";
    sandbox.sh(&format!("{validate} $P/sbom.cdx.json"));
    sandbox.run(&format!("sed s/SHA-256/SHA-7/ $P/sbom.cdx.json > bad; {validate} bad")).exits(1);

    let bom = sandbox.run("cat $P/sbom.cdx.json").json();
    assert_eq!(bom["components"][0]["licenses"][0]["expression"], "MIT");
    let archive = &bom["metadata"]["component"]["components"][0];
    assert_eq!(archive["hashes"][0]["content"], sandbox.sh("sha256sum $P/lib/*.a")[..64]);
}

#[test]
fn pip_installs_the_wheel_and_a_build_finds_everything_through_it() {
    let sandbox = with_source().env("PYTHONPATH", "site");
    sandbox.sh(&format!(
        "{MAKE} --wheel
         python3 -m wheel unpack dist/one_tiles-1.2.3-py3-none-linux_$(uname -m).whl
         python3 -m pip install -q --no-index --target site dist/*.whl
         symfence check dist/*.whl
         rm -r dist src"
    ));
    let ask = |flag: &str| format!("$(python3 -m one_tiles --{flag})");
    let (include, lib) = (ask("include-dir"), ask("lib-dir"));
    let answers = sandbox.sh(&format!(
        "symfence verify {} >&2
         cmake -GNinja -S $FIXTURES/package/consumer -B build -Done_tiles_DIR={} >&2
         cmake --build build >&2; build/static; build/shared
         cc $FIXTURES/package/consumer/main.c -I{include} -L{lib} -lone_tiles -Wl,-rpath,{lib}
         ./a.out
         PKG_CONFIG_PATH={} pkg-config --modversion one_tiles",
        ask("prefix"),
        ask("cmake-dir"),
        ask("pkgconfig-dir"),
    ));
    assert_eq!(answers, "release 1, side 7\n".repeat(3) + "1.2.3\n");
}

#[test]
fn a_wheel_left_by_an_earlier_run_is_kept_current() {
    let sandbox = with_source();
    sandbox.sh(&format!(
        "{MAKE} --wheel; echo new terms > src/COPYING; {MAKE}
         python3 -m zipfile -e dist/*.whl wheel; cmp src/COPYING wheel/one_tiles/prefix/licenses/COPYING"
    ));
}
