// Stands in for CK's launch_kernel under ENABLE_CK=0, and behaves as it does.
#pragma once

#include "ck_tile/core.hpp"

#include <chrono>

namespace ck_tile {
// Keeps these definitions apart from CK's own in a program that has both.
inline namespace without_ck {

inline void require(hipError_t status) {
    if (status != hipSuccess)
        throw std::runtime_error(std::string("HIP call failed: ") + hipGetErrorString(status));
}

struct timing_event {
    timing_event() { require(hipEventCreate(&event)); }
    timing_event(const timing_event&) = delete;
    ~timing_event() { (void)hipEventDestroy(event); }
    hipEvent_t event;
};

// Returns the milliseconds that one round took, or 0 when no timing is asked for.
template <typename... Launches>
float launch_kernel(const stream_config& config, Launches&&... launches) {
    const auto run = [&](int rounds) {
        for (int round = 0; round < rounds; ++round)
            if (!((launches(config), hipPeekAtLastError() == hipSuccess) && ...))
                require(hipGetLastError());
    };
    if (!config.time_kernel_) {
        run(1);
        return 0;
    }

    run(config.cold_niters_);
    require(hipStreamSynchronize(config.stream_id_));
    float total = 0;
    if (config.is_gpu_timer_) {
        timing_event start, stop;
        require(hipEventRecord(start.event, config.stream_id_));
        run(config.nrepeat_);
        require(hipEventRecord(stop.event, config.stream_id_));
        require(hipEventSynchronize(stop.event));
        require(hipEventElapsedTime(&total, start.event, stop.event));
    } else {
        using clock = std::chrono::steady_clock;
        const auto start = clock::now();
        run(config.nrepeat_);
        require(hipStreamSynchronize(config.stream_id_));
        total = std::chrono::duration<float, std::milli>(clock::now() - start).count();
    }
    return config.nrepeat_ > 0 ? total / config.nrepeat_ : 0;
}

} // namespace without_ck
} // namespace ck_tile
