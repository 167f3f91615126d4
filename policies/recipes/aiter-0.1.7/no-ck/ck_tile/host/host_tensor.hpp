// Stands in for CK under ENABLE_CK=0. Only example code that is never instantiated uses the type.
#pragma once

#include <initializer_list>

namespace ck_tile {

template <typename T>
struct HostTensor {
    HostTensor(std::initializer_list<int> lengths);
    T* begin();
    T* end();
};

} // namespace ck_tile
