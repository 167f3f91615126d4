//! The owner scan on all of LLVM.

use crate::support::{Sandbox, owners};

#[test]
#[ignore = "takes minutes without --release"]
fn owners_agree_with_llvm_cxxfilt_on_every_name_in_llvm() {
    let archives = "\"$(llvm-config --libdir)\"/libLLVM*.a";
    let namespaces = ["llvm", "std", "llvm::orc", "llvm::object", "__gnu_cxx"];
    assert!(owners::assert_agreement(&Sandbox::new(), archives, &namespaces) > 100_000);
}
