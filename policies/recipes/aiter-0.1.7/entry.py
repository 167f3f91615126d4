"""Writes mha_fwd.cpp or mha_bwd.cpp for any set of kernel families.

usage: entry.py fwd|bwd FAMILY,... SOURCE OUT

AITER's generators offer a few fixed sets, as receipts. Forward V3 with CK and nothing else, for
one, is not among them, so this joins the generator's own pieces.
"""

import runpy
import sys
from pathlib import Path

library, families, source, out = sys.argv[1:]
families = set(families.split(","))
aiter = runpy.run_path(f"{source}/csrc/cpp_itfs/mha_{library}_generate.py")

dispatch = {
    (True, False): aiter["V3_API"],
    (False, True): aiter["V2_API"],
    (True, True): aiter["COMBINED_API"],
}.get(("v3" in families, "ck" in families))

if library == "fwd":
    functions = aiter["FMHA_FWD_API"].format(F_inner_dispatch=dispatch) if dispatch else ""
    if "splitkv" in families:
        functions += aiter["FMHA_FWD_SPLITKV_API"]
    if "prefill" in families:
        functions += aiter["FMHA_BATCH_PREFILL_API"]
    dispatch = functions

Path(out, aiter["AITER_API_FILENAME"]).write_text(aiter["AITER_CPP_API"].format(F_dispatch=dispatch))
