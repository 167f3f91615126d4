//! JAX's ROCm wheels from PyPI, against readelf and clang-offload-bundler.

use serde_json::{Map, Value, json};

use crate::support::{Sandbox, cache};

const WHEELS: &str = "jax-rocm7-plugin==0.12.1 jax-rocm7-pjrt==0.12.0";

#[test]
#[ignore = "downloads 140 MB"]
fn jax_wheels_are_read_as_other_tools_read_them() {
    let sandbox = Sandbox::new().env("WHEELS", cache().join("jax"));
    sandbox.sh(&format!(
        r#"pip download -q --no-deps --only-binary=:all: --python-version 3.12 \
             --platform manylinux_2_27_x86_64 -d "$WHEELS" {WHEELS}
           for wheel in "$WHEELS"/*.whl; do python3 -m zipfile -e "$wheel" site; done"#
    ));
    let inspection =
        sandbox.run("symfence inspect \"$WHEELS\"/*.whl --format json").exits(0).json();
    let files = inspection["files"].as_array().unwrap();
    assert_eq!(files.len(), sandbox.sh("find site -name '*.so'").lines().count());
    for file in files {
        let path =
            format!("site/{}", file["path"].as_str().unwrap().split_once(".whl/").unwrap().1);
        let needed =
            sandbox.sh(&format!("readelf -d {path} | awk -F'[][]' '/NEEDED/ {{ print $2 }}'"));
        assert_eq!(file["needed"], json!(Vec::from_iter(needed.lines())), "{path}");
        let count = |key| -> u64 {
            file["symbols"].as_object().unwrap().values().map(|it| it[key].as_u64().unwrap()).sum()
        };
        let listed = sandbox.sh(&format!(
            "readelf -W --dyn-syms {path} | awk '$5 ~ /GLOBAL|WEAK|UNIQUE/ && $7 != \"ABS\" {{
               sub(/@.*/, \"\", $8); if (!seen[$8]++) n[$7 == \"UND\"]++ }} END {{ printf \"%d %d\", n[0], n[1] }}'"
        ));
        assert_eq!(format!("{} {}", count("defined"), count("imported")), listed, "{path}");
        let counts = |(name, code): (&String, &Value)| {
            let kernels = ["gfx90a", "gfx942"].contains(&name.as_str()).then_some(&code["kernels"]);
            (name.clone(), json!([code["code_objects"], kernels]))
        };
        let ours = file["gpu_code"].as_object().unwrap().iter();
        let ours: Map<_, _> = ours.map(counts).collect();
        let theirs = sandbox.run(&format!("python3 \"$FIXTURES/audit/count-kernels.py\" {path}"));
        assert_eq!(Value::from(ours), theirs.exits(0).json(), "{path}");
    }

    let protected = sandbox.sh("find site -name '*.so' | xargs readelf -W --dyn-syms | grep -c 'PROTECTED.* __start_pb_defaults'");
    assert_eq!(protected.trim(), "3");
    for arguments in ["site", "\"$WHEELS\"/*.whl"] {
        sandbox.run(&format!("symfence conflicts {arguments}")).exits(0);
    }
}
