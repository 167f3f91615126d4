# 48 backward kernels, which is one whole batch of an unfiltered build, and their 3 helpers.
format: 1
aiter:
  source:
    pypi: amd-aiter==0.1.7.post2.dev18
    sha256: fe139d74438217c35e87e3b961166bac8db2d381eadccb371da2e63615f05a31
  architectures: [gfx942]
  libraries:
    bwd:
      kernels: [ck]
      select: { dtype: bf16, head_size: 128, mode: batch, padded: false }
