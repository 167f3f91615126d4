//! The example that vendors a static package into a Python extension.

use super::launches::assert_each_runs_its_own;
use super::shared::{self, CALLERS, PLAIN, PLAIN_CODE};

#[test]
fn the_extension_and_a_plain_library_share_an_interpreter_in_either_order() {
    let sandbox = shared::sandbox().env("DEMO", shared::package("fmha-v3", "demo"));
    let sandbox = sandbox.env("CALLERS", &*CALLERS).env("PLAIN", &*PLAIN);
    let sandbox = sandbox.env("AITER_ASM_DIR", PLAIN_CODE.join(""));
    sandbox.sh(
        r#"cp -r "$ROOT/examples/python-extension" project
        cp -a "$DEMO" project/vendor
        cmake -S project -B build -G Ninja -DMHA_PACKAGE=project/vendor -DCMAKE_CXX_FLAGS='-Wall -Werror' \
            -DPython3_EXECUTABLE="$(python3 -c 'import sys; print(sys.executable)')"
        cmake --build build
        rm -r project
        g++ -shared "$CALLERS"/{forward,backward}.o "$PLAIN"/libmha_{fwd,bwd}.so -Wl,-rpath,"$PLAIN" -o libplain.so"#,
    );

    let exports = sandbox.sh("nm -DC --defined-only build/attention*.so");
    assert!(exports.contains("PyInit_attention"), "{exports}");
    for word in ["demo::", "aiter", "ck_tile", "fence_"] {
        assert!(!exports.contains(word), "{exports}");
    }
    sandbox.sh(r#"symfence conflicts build/attention*.so "$PLAIN/libmha_bwd.so""#);

    for order in ["extension plain", "plain extension"] {
        let script = r#""$FIXTURES/consumer/coexist/interpreter.py""#;
        let output = sandbox.sh(&format!("PYTHONPATH=build python3 {script} {order}"));
        assert_each_runs_its_own(&output, &[("demo", "wheel"), ("original", "plain")]);
    }
}
