/* The loop of the map kernels that are compiled ahead, and the loads that all map kernels share.
 *
 * A thread works on packets of consecutive results. It loads the operands of all its packets
 * before it computes any, which keeps enough bytes in flight to fill the memory bus. */
#pragma once

#include "cuda/common/packet.cuh"
#include "cuda/map/arguments.h"
#include "ops/scalar/cast.h"

__device__ inline long long offset_of(const map_operand &operand, int jump_count,
                                      long long position) {
    unsigned long long offset = (unsigned long long)position * operand.step;
    auto jump = [&](int i) {
        offset += position / operand.jumps[i].period * operand.jumps[i].distance;
    };
    /* Most operands have at most one jump, which is much cheaper outside the loop. */
    if (jump_count > 0)
        jump(0);
#pragma unroll 1
    for (int i = 1; i < jump_count; i++)
        jump(i);
    return (long long)offset;
}

template <typename T>
__device__ __forceinline__ T load_element(const T *address) {
    return __ldg(address);
}

__device__ __forceinline__ complex64 load_element(const complex64 *address) {
    return {__ldg(&address->real), __ldg(&address->imag)};
}

__device__ __forceinline__ complex128 load_element(const complex128 *address) {
    return {__ldg(&address->real), __ldg(&address->imag)};
}

/* In a generated kernel, an input of addresses gives this type. */
template <typename T>
using address_of = const T *;

template <typename T>
constexpr bool is_address = false;
template <typename T>
constexpr bool is_address<address_of<T>> = true;

template <int Length, typename T, typename ElementAt>
__device__ packet<sizeof(T), Length> packet_of(ElementAt element_at) {
    packet<sizeof(T), Length> elements;
#pragma unroll
    for (int i = 0; i < Length; i++)
        elements.template set<T>(i, element_at(i));
    return elements;
}

/* `access` and `jump_count` are the operand's own, passed apart so that a fused kernel can make
 * them constants. Only the first `existing` elements are read. The last of them is repeated to fill
 * the packet, because made-up values could report a fault that the data does not have. */
template <int Length, typename T>
__device__ __forceinline__ packet<sizeof(T), Length> load_packet(const map_operand &operand,
                                                                 enum access access, int jump_count,
                                                                 long long position, int existing) {
    const T *data = static_cast<const T *>(operand.data);
    if (access == ACCESS_CONSTANT)
        return packet_of<Length, T>([&](int) { return reinterpreted<T>(operand.constant); });
    if (access == ACCESS_SCATTERED || existing < Length)
        return packet_of<Length, T>([&](int i) {
            return load_element(data +
                                offset_of(operand, jump_count, position + min(i, existing - 1)));
        });
    data += offset_of(operand, jump_count, position);
    if (access == ACCESS_PACKED) {
        packet<sizeof(T), Length> elements;
        elements.load(data);
        return elements;
    }
    if (access == ACCESS_REPEATED) {
        const T element = load_element(data);
        return packet_of<Length, T>([&](int) { return element; });
    }
    return packet_of<Length, T>([&](int i) { return load_element(data + i * operand.step); });
}

/* A Map has
 *     result                      the type that it writes
 *     load(position, existing)    gives the operands of the packet that starts there
 *     compute(operands, fault)    gives the packet of results */
template <int Length, int PacketsPerThread, typename Map>
__device__ __forceinline__ void run_map(const Map &map, const map_output &output) {
    constexpr int spacing = MAP_THREADS * Length, per_block = spacing * PacketsPerThread;
    const auto results = static_cast<typename Map::result *>(output.data);
    unsigned fault = FAULT_NONE;
    for (long long first = (long long)blockIdx.x * per_block + threadIdx.x * Length;
         first < output.count; first += (long long)gridDim.x * per_block) {
        const int existing = (int)min(output.count - first, (long long)per_block);
        decltype(map.load(0, 0)) operands[PacketsPerThread];
#pragma unroll
        for (int i = 0; i < per_block; i += spacing)
            if (i < existing)
                operands[i / spacing] = map.load(first + i, existing - i);
#pragma unroll
        for (int i = 0; i < per_block; i += spacing)
            if (i < existing)
                map.compute(operands[i / spacing], &fault)
                    .store_up_to(results + first + i, existing - i);
    }
    if (fault != FAULT_NONE)
        *output.fault = fault;
}
