// Stands in for CK under ENABLE_CK=0: enough to parse the headers that hold AITER's argument
// structs. What is only declared here belongs to CK's kernels and examples, which are not built.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>

namespace ck_tile {

using index_t = std::int32_t;
using long_index_t = std::int64_t;

template <typename T>
using remove_cvref_t = std::remove_cv_t<std::remove_reference_t<T>>;
using std::make_tuple;

struct half_t;
struct bf16_t;
struct fp8_t;
struct bf8_t;

enum class BlockAttentionBiasEnum;
enum class BlockFmhaPipelineEnum;
enum class RotaryEmbeddingEnum;

template <bool IsMasking, bool IsLocal = false>
struct GenericAttentionMask;

template <index_t>
struct number {};

struct mask_coordinates {
    template <index_t I>
    index_t at(number<I>) const;
};
mask_coordinates make_generic_attention_mask_coordinates_from_lr_window(
    index_t left, index_t right, index_t y_total, index_t x_total, bool is_top_left);

template <typename To, typename From>
To type_convert(From);

// Callers that were compiled against CK pass this, so its layout must stay CK's.
struct stream_config {
    hipStream_t stream_id_ = nullptr;
    bool time_kernel_ = false;
    int log_level_ = 0;
    int cold_niters_ = 3;
    int nrepeat_ = 10;
    bool is_gpu_timer_ = true;
    bool flush_cache_ = false;
    int rotating_count_ = 1;
};

} // namespace ck_tile
