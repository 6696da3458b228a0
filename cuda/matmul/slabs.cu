/* float32 products whose result is too small to fill the GPU, such as a network's layer on one
 * short text.
 *
 * Such a product has to be split along k. cuBLAS splits it among blocks, and adds up their sums in
 * a second kernel, which costs almost as much as the first. Here the warps of one block split it.
 * The block has a small tile of the result, and its warps take turns along k, a slab at a time.
 * Each warp has shared memory of its own, so they meet only to add up their sums. */
#include "cuda/matmul/choice.h"
#include "cuda/matmul/product.cuh"

namespace {

constexpr int ROWS = SLAB_TILE_ROWS, COLUMNS = SLAB_TILE_COLUMNS, DEPTH = SLAB_DEPTH;
constexpr int FEWEST_WARPS = 4, MOST_WARPS = 12;
constexpr int PIECE = 4;                        /* floats in one load */
constexpr int LANES_DOWN = 8, LANES_ACROSS = 4; /* a warp's threads, over the tile */

/* DEPTH elements of each of an operand's `Vectors`, on their way from memory. `AlongK` says that
 * a vector's elements are adjacent there. If not, those of neighbouring vectors are. */
template <int Vectors, bool AlongK>
struct slab {
    static constexpr int count = Vectors * DEPTH / PIECE / WARP;
    using shared = float[Vectors][DEPTH + PIECE]; /* padded, to spread vectors over the banks */
    float4 pieces[count];

    struct place {
        int vector, k;
    };

    /* Where a thread's i-th piece starts. Either way, a warp reads whole sectors. */
    __device__ static place place_of(int i) {
        const int piece = threadIdx.x + i * WARP;
        if (AlongK)
            return {piece / (DEPTH / PIECE), piece % (DEPTH / PIECE) * PIECE};
        return {(piece / (2 * DEPTH) * 2 + piece % 2) * PIECE, piece / 2 % DEPTH};
    }

    /* Past the last vector it repeats earlier ones, whose results are dropped. Past k it has 0. */
    __device__ void load(const operand &from, int first_vector, int first_k, int k) {
        const int last_vector = int(from.vectors) - (AlongK ? 1 : PIECE);
        const float *matrix = from.at<float>(blockIdx.z, 0, 0);
        const int leading = int(AlongK ? from.vector_step : from.k_step);
#pragma unroll
        for (int i = 0; i < count; i++) {
            const place at = place_of(i);
            const int vector = min(first_vector + at.vector, last_vector);
            const int own_k = first_k + at.k;
            pieces[i] = {};
            if (own_k < k)
                pieces[i] = __ldg(reinterpret_cast<const float4 *>(
                    matrix + (AlongK ? vector * leading + own_k : own_k * leading + vector)));
        }
    }

    __device__ void share(shared &to) const {
#pragma unroll
        for (int i = 0; i < count; i++) {
            const auto [vector, k] = place_of(i);
            if (AlongK) {
                *reinterpret_cast<float4 *>(&to[vector][k]) = pieces[i];
            } else {
                to[vector][k] = pieces[i].x, to[vector + 1][k] = pieces[i].y;
                to[vector + 2][k] = pieces[i].z, to[vector + 3][k] = pieces[i].w;
            }
        }
    }
};

union alignas(16) warp_memory {
    struct {
        float a[ROWS][DEPTH + PIECE], b[COLUMNS][DEPTH + PIECE];
    } slabs;
    float sums[ROWS][COLUMNS + PIECE];
};

/* A thread's part of the tile: every LANES_DOWN-th row, and every LANES_ACROSS-th column. */
struct thread_sums {
    static constexpr int down = ROWS / LANES_DOWN, across = COLUMNS / LANES_ACROSS;
    /* Shared memory can merge the wide loads of lanes that differ only in bit 0 or bit 1. So one of
     * those bits goes to the row, and the other to the column. */
    const int row = threadIdx.x / 8 * 2 + threadIdx.x % 2, column = threadIdx.x / 2 % LANES_ACROSS;
    float sums[down][across] = {};

    __device__ void add_products(const warp_memory &memory) {
#pragma unroll
        for (int k = 0; k < DEPTH; k += PIECE) {
            float4 b[across];
#pragma unroll
            for (int j = 0; j < across; j++)
                b[j] = *reinterpret_cast<const float4 *>(
                    &memory.slabs.b[column + j * LANES_ACROSS][k]);
#pragma unroll
            for (int i = 0; i < down; i++) {
                const float4 a =
                    *reinterpret_cast<const float4 *>(&memory.slabs.a[row + i * LANES_DOWN][k]);
#pragma unroll
                for (int j = 0; j < across; j++) {
                    float &sum = sums[i][j];
                    sum = fmaf(a.y, b[j].y, fmaf(a.x, b[j].x, sum));
                    sum = fmaf(a.w, b[j].w, fmaf(a.z, b[j].z, sum));
                }
            }
        }
    }

    __device__ void share(warp_memory &memory) const {
#pragma unroll
        for (int i = 0; i < down; i++)
#pragma unroll
            for (int j = 0; j < across; j++)
                memory.sums[row + i * LANES_DOWN][column + j * LANES_ACROSS] = sums[i][j];
    }
};

/* threadIdx.y is the warp, and blockIdx.z the matrix. */
template <bool AAlongK, bool BAlongK>
__global__ void __launch_bounds__(MOST_WARPS *WARP)
    multiply_slabs(operand a, operand b, int k, float *c) {
    extern __shared__ float4 dynamic[];
    const auto memories = reinterpret_cast<warp_memory *>(dynamic);
    auto &own = memories[threadIdx.y];
    const int first_row = blockIdx.y * ROWS, first_column = blockIdx.x * COLUMNS;
    const int warps = blockDim.y;
    slab<ROWS, AAlongK> next_a;
    slab<COLUMNS, BAlongK> next_b;
    const auto load = [&](int first_k) {
        next_a.load(a, first_row, first_k, k);
        next_b.load(b, first_column, first_k, k);
    };

    thread_sums sums;
    load(threadIdx.y * DEPTH);
#pragma unroll 1
    for (int first_k = threadIdx.y * DEPTH; first_k < k; first_k += warps * DEPTH) {
        next_a.share(own.slabs.a);
        next_b.share(own.slabs.b);
        __syncwarp();
        load(first_k + warps * DEPTH);
        sums.add_products(own);
        __syncwarp();
    }
    sums.share(own);
    __syncthreads();

    for (int at = threadIdx.y * WARP + threadIdx.x; at < ROWS * COLUMNS; at += warps * WARP) {
        const int row = at / COLUMNS, column = at % COLUMNS;
        float sum = 0;
#pragma unroll 4
        for (int warp = 0; warp < warps; warp++)
            sum += memories[warp].sums[row][column];
        if (first_row + row < a.vectors && first_column + column < b.vectors)
            c[(blockIdx.z * a.vectors + first_row + row) * b.vectors + first_column + column] = sum;
    }
}

bool multiply(const matmul_launch *launch, error *error) {
    if (((uintptr_t)launch->a | (uintptr_t)launch->b) % sizeof(float4) != 0)
        return matmul_cublas.launch(launch, error); /* a slice, which has no whole pieces */
    const matmul *matmul = launch->matmul;
    using kernel_type = decltype(multiply_slabs<false, false>);
    kernel_type *const kernels[2][2] = {{multiply_slabs<false, false>, multiply_slabs<false, true>},
                                        {multiply_slabs<true, false>, multiply_slabs<true, true>}};
    kernel_type *kernel = kernels[!matmul->a.transposed][matmul->b.transposed];

    /* A block with a multiprocessor to itself can have more warps. */
    const bool is_alone =
        slab_tile_count(matmul) <= launch->stream->gpu->attributes.multiprocessors;
    const int warps = std::clamp<int>(divide_up(matmul->k, DEPTH), FEWEST_WARPS,
                                      is_alone ? MOST_WARPS : FEWEST_WARPS);
    if (!cuda_ok(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      MOST_WARPS * sizeof(warp_memory)),
                 "matmul's shared memory", error))
        return false;
    const dim3 grid(divide_up(matmul->n, COLUMNS), divide_up(matmul->m, ROWS), matmul->batch);
    kernel<<<grid, dim3(WARP, warps), warps * sizeof(warp_memory), launch->stream->handle>>>(
        rows_of(launch->a, matmul->m, matmul->a), columns_of(launch->b, matmul->n, matmul->b),
        int(matmul->k), static_cast<float *>(launch->c));
    return launched("matmul", error);
}

} // namespace

static_assert(MOST_WARPS * sizeof(warp_memory) == SLAB_SHARED_MEMORY);

const matmul_method matmul_slabs = {matmul_needs_no_workspace, multiply};
