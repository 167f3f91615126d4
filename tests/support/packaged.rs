//! Real AITER packages, made from the shared builds.

use super::{Sandbox, aiter};

/// A sandbox with `policy` packaged at `$P`, in the namespace `te`, from the build at `$BUILD`.
pub fn packaged(policy: &str) -> Sandbox {
    let sandbox = aiter::sandbox().env("BUILD", aiter::shared_build(policy));
    sandbox.sh(&format!(r#"symfence package {policy} --namespace te --build-dir "$BUILD""#));
    sandbox.env("P", "dist/te-mha-1.0.0")
}

/// Configures the package's own test project in `tests/`, against the toolchain's HIP runtime.
pub fn configure_tests(sandbox: &Sandbox, options: &str) {
    sandbox.sh(&format!("cmake -Werror=dev -GNinja -S $P -B tests {options}"));
}
