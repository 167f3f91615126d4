# Nothing of Composable Kernel may be exported or imported. AITER's own names may.
format: 1

check:
  deny_namespaces: [ck, ck_tile]
  # What CK's FMHA example declares outside any namespace.
  deny: ["fmha_fwd*", "fmha_bwd*", "fmha_batch_prefill*"]
