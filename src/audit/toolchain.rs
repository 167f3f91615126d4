//! Names that compilers, linkers and the system put in every library.

use crate::name;

/// Weak definitions and groups that are the same everywhere, and are meant to be merged.
const GLUE_PREFIXES: &[&[u8]] = &[
    b"__clang_call_terminate",
    b"__x86.get_pc_thunk.",
    b"__i686.get_pc_thunk.",
    b"__x86_indirect_thunk",
    b"__x86_return_thunk",
    b"__llvm_retpoline_",
    b"__s390_indirect_jump",
    b"__hwasan_check_",
    b"__hwasan_personality_thunk",
    b"__llvm_profile_",
    b"__covrec_",
    b"___asan_globals_registered",
    b"asan.module_",
    b"hwasan.module_",
    b"msan.module_",
    b"tsan.module_",
    b"sancov.module_",
    b"__gnu_lto_v1",
    b"_.stapsdt.base",
    b".stapsdt.base",
    b"__rustc_debug_gdb_scripts_section__",
];

/// What linkers and start-up files define in each linked file.
const MARKERS: &[&[u8]] = &[
    b"_init",
    b"_fini",
    b"_start",
    b"_end",
    b"end",
    b"__end__",
    b"_edata",
    b"edata",
    b"_etext",
    b"etext",
    b"__etext",
    b"__bss_start",
    b"__bss_start__",
    b"__bss_end__",
    b"_bss_end__",
    b"__data_start",
    b"data_start",
    b"_IO_stdin_used",
    b"_DYNAMIC",
    b"_GLOBAL_OFFSET_TABLE_",
];

/// What a host program finds through a library's own handle.
const ENTRY_POINT_PREFIXES: &[&[u8]] = &[b"PyInit_", b"PyModExport_", b"JNI_On"];

/// Weak references that ask whether some optional part of the runtime is there.
const PROBE_PREFIXES: &[&[u8]] = &[b"_ZTH", b"_ITM_", b"__gmon_start__", b"_Jv_RegisterClasses"];

/// Sections in which every object adds to one table for a runtime.
const RUNTIME_SECTION_PREFIXES: &[&[u8]] = &[
    b"__llvm_",
    b"__sancov_",
    b"asan_globals",
    b"hwasan_globals",
    b"sanmd_",
    b"xray_",
    b"omp_offloading_entries",
    b"hip_offloading_entries",
    b"cuda_offloading_entries",
    b"llvm_offload_entries",
];

/// The C and C++ runtimes. Whatever is taken from them has a version, or is meant to be theirs.
const SYSTEM_LIBRARY_PREFIXES: &[&[u8]] = &[
    b"ld-linux",
    b"ld64.so",
    b"libc.so",
    b"libm.so",
    b"libmvec.so",
    b"libdl.so",
    b"librt.so",
    b"libutil.so",
    b"libpthread.so",
    b"libgcc_s.so",
    b"libstdc++.so",
    b"libc++.so",
    b"libc++abi.so",
];

fn has_prefix(name: &[u8], prefixes: &[&[u8]]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

pub fn is_glue(name: &[u8]) -> bool {
    !name::is_mangled(name) && has_prefix(signed_name(name), GLUE_PREFIXES)
}

pub fn is_marker(name: &[u8]) -> bool {
    MARKERS.contains(&name) || name::section_bounded_by(name).is_some()
}

pub fn is_entry_point(name: &[u8]) -> bool {
    has_prefix(name, ENTRY_POINT_PREFIXES)
}

pub fn is_probe(name: &[u8]) -> bool {
    has_prefix(name, PROBE_PREFIXES)
}

pub fn is_system_library(soname: &[u8]) -> bool {
    has_prefix(soname, SYSTEM_LIBRARY_PREFIXES)
}

/// Whether the linker would mark the section's ends, for a library's own use.
pub fn is_walkable(section: &[u8]) -> bool {
    name::is_c_identifier(section) && !has_prefix(section, RUNTIME_SECTION_PREFIXES)
}

/// The symbol in a signature such as `.gnu.linkonce.t.NAME` or `.text.NAME`.
pub fn signed_name(signature: &[u8]) -> &[u8] {
    if !signature.starts_with(b".") {
        return signature;
    }
    let start = match signature.strip_prefix(b".gnu.linkonce.") {
        Some(rest) => memchr::memchr(b'.', rest).map(|dot| signature.len() - rest.len() + dot + 1),
        None => memchr::memmem::find(signature, b"._Z").map(|dot| dot + 1),
    };
    &signature[start.unwrap_or(0)..]
}
