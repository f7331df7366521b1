// The samples that a tile of windows covers, listed by rising bins.
//
// One reading of the tile counts the bins, and a second fills them. Within a bin the samples have
// no order.
#pragma once

#include "cuda/median/median.cuh"
#include "cuda/median/tile-bins.cuh"

namespace cf::tiles {

constexpr int SIDE = WARP; // in windows

// `place` is x + 256 y, within what the tile covers.
template <class T>
struct alignas(sizeof(T) == 4 ? 8 : 4) Entry {
  std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t> place, key;

  __device__ Entry(uint32_t own_key, int own_place) : place(own_place), key(own_key) {}
};

// The first bins lie in shared memory, and any others in scratch, each at its own index.
template <class T>
struct List {
  Entry<T> *shared, *spilled;
  int in_shared, length;

  // What to index for this entry, and the rest of its bin.
  __device__ Entry<T> *holding(int index) const { return index < in_shared ? shared : spilled; }
};

// In shared memory: each bin's count, then its start in the list, and in the end its end.
struct alignas(16) Bounds {
  int at[BINS];
  int warp_totals[WARP];

  __device__ void clear() {
    for (int i = int(threadIdx.x); i < BINS / 4; i += THREADS)
      reinterpret_cast<int4 *>(at)[i] = {};
  }

  __device__ void turn_counts_to_starts() {
    constexpr int QUADS = BINS / 4 / THREADS; // a warp's lie together, and a lane's interleaved
    const int warp = int(threadIdx.x / WARP);
    int4 *own = reinterpret_cast<int4 *>(at) + warp * WARP * QUADS + lane_index();
    int4 starts[QUADS];
    int total = 0;
#pragma unroll
    for (int i = 0; i < QUADS; i++) {
      const int4 counts = own[i * WARP];
      const int end = total + warp_prefix_sum(counts.x + counts.y + counts.z + counts.w);
      const int third = end - counts.w - counts.z;
      starts[i] = {third - counts.y - counts.x, third - counts.y, third, end - counts.w};
      total = __shfl_sync(ALL_LANES, end, WARP - 1);
    }
    if (lane_index() == 0)
      warp_totals[warp] = total;
    __syncthreads();
    const int before = int(warp_sum(uint32_t(lane_index() < warp ? warp_totals[lane_index()] : 0)));
#pragma unroll
    for (int i = 0; i < QUADS; i++)
      own[i * WARP] = {before + starts[i].x, before + starts[i].y, before + starts[i].z,
                       before + starts[i].w};
    __syncthreads();
  }

  // The first bin whose bound lies past that index of the list.
  __device__ int first_past(int index) const {
    return count_at_most<BINS>(at, index);
  }
};

template <class T>
using Bins = std::conditional_t<sizeof(T) == 4, FloatBins, CodeBins>;

// The samples that a tile's windows cover, in one channel. Its pixels are numbered row by row.
template <class T>
struct Cover {
  const CfStack &src;
  int3 corner;
  int width, area;
  uint32_t inverse_width;

  __device__ Cover(const CfSelection &job, int3 tile)
      : src(job.src), corner{tile.x - job.radius.x, tile.y - job.radius.y, tile.z},
        width(SIDE + 2 * job.radius.x), area(width * (SIDE + 2 * job.radius.y)),
        inverse_width(UINT32_MAX / width + 1) {}

  struct Pixel {
    const uint8_t *sample;
    int place;
  };

  __device__ Pixel pixel(int number, int frame) const {
    const int y = int(__umulhi(number, inverse_width));
    const int x = number - y * width;
    const int index =
        cf_clamp(corner.x + x, 0, src.plane.width - 1) * src.plane.channels + corner.z;
    const uint8_t *row = cf_nearest_row(&src.plane, corner.y + y) + cf_stack_offset(&src, frame);
    return {row + index * int(sizeof(T)), x + 256 * y};
  }

  __device__ uint32_t key(const Pixel &pixel) const {
    const T stored = __ldg(reinterpret_cast<const T *>(pixel.sample));
    return sizeof(T) == 2 ? cf_code(&src.plane, stored) : CF_KEY_OF(stored);
  }

  // Steps by the golden ratio are spread evenly, and follow no pattern of the picture's.
  __device__ uint32_t draw() const {
    constexpr uint32_t GOLDEN = 0x9E3779B9;
    return key(pixel(int(__umulhi(threadIdx.x * GOLDEN, area)), int(threadIdx.x) % src.count));
  }

  // Steps the bound of each sample's bin on, and calls `visit(the bound before, entry)`. The warps
  // share out the frames of runs of pixels. Spare lanes go to the last bin, which is never listed.
  template <class Visit>
  __device__ __forceinline__ void each(const Bins<T> &bins, Bounds &bounds, Visit visit) const {
    constexpr int BATCH = 4; // loads in flight
    const int turns = cf_ceil_div(area, BATCH * WARP) * src.count;
    const int warp = __shfl_sync(ALL_LANES, int(threadIdx.x / WARP), 0); // so known to be uniform
    const int begin = turns * warp / WARPS;
    int rest = turns * (warp + 1) / WARPS - begin;
    int first = begin / src.count * BATCH * WARP + lane_index();
    for (int frame = begin % src.count; rest > 0; frame = 0, first += BATCH * WARP) {
      Pixel pixels[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        pixels[i] = pixel(min(first + i * WARP, area - 1), frame);
      for (; frame < src.count && rest > 0; frame++, rest--) {
        const ptrdiff_t step = cf_stack_offset(&src, frame + 1) - cf_stack_offset(&src, frame);
        uint32_t keys[BATCH];
        int indices[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
          keys[i] = key(pixels[i]);
          pixels[i].sample += step;
          const int bin = bins.of(keys[i]);
          indices[i] = first + i * WARP < area ? bin : BINS - 1;
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++)
          indices[i] = atomicAdd(&bounds.at[indices[i]], 1);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
          visit(indices[i], Entry<T>(keys[i], pixels[i].place));
      }
    }
  }
};

// Lists the bins up to the one that holds index `last`. `room` tells where, and for how many
// entries shared memory has room.
template <class T>
__device__ __forceinline__ List<T> make_list(const Cover<T> &cover, int last, Bins<T> &bins,
                                             Bounds &bounds, List<T> room) {
  const uint32_t drawn = threadIdx.x < Bins<T>::DRAWN ? cover.draw() : 0;
  __syncthreads();
  bounds.clear();
  bins.fit(drawn);
  __syncthreads();
  cover.each(bins, bounds, [](int, Entry<T>) {});
  __syncthreads();
  bounds.turn_counts_to_starts();
  List<T> list = room;
  list.length = bounds.at[bounds.first_past(last)];
  list.in_shared = list.length <= room.in_shared ? list.length
                                                 : bounds.at[bounds.first_past(room.in_shared) - 1];
  __syncthreads();
  cover.each(bins, bounds, [&](int index, Entry<T> entry) {
    if (index < list.in_shared)
      list.shared[index] = entry;
    else if (index < list.length)
      list.spilled[index] = entry;
  });
  __syncthreads();
  return list;
}

} // namespace cf::tiles
