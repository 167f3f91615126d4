// Stands in for CK under ENABLE_CK=0. All that is needed of this header is in core.hpp.
#pragma once
