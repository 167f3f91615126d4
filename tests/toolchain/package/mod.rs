//! Packages of prebuilt archives, which exercise all of packaging without AITER.

mod consume;
mod diff;
mod docs;
mod doctor;
mod failures;
mod forms;
mod layout;
mod verify;

use crate::support::Sandbox;

const PACKAGE: &str = "dist/one-tiles-1.2.3";
const MAKE: &str = "symfence package src/policy.yaml";

/// Release 1 of the test library and its policy, in `src/`.
fn with_source() -> Sandbox {
    let sandbox = Sandbox::new().env("P", PACKAGE);
    sandbox.sh("sh $FIXTURES/package/tiles/make.sh src 1");
    sandbox
}

/// The same, packaged at `$P`.
fn with_package() -> Sandbox {
    let sandbox = with_source();
    sandbox.sh(MAKE);
    sandbox
}
