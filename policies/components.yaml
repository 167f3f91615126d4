# Not a policy: the code that `inspect` recognises inside a library, even when it is hidden.
# `variables` are where a copy finds its files at run time; `conflicts` warns when two copies share one.
- name: AITER
  namespaces: [aiter]
  strings: [AITER_ASM_DIR, _ZN5aiter]
  variables: [AITER_ASM_DIR]

- name: CK
  namespaces: [ck, ck_tile]
  # HIP registers each kernel by its mangled name, which stripping leaves in place.
  strings: [_ZN7ck_tile, _ZN2ck]
