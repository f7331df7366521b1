// Selection in time alone, from more frames than registers hold.
//
// A block takes 128 bytes of a row. Each of its warps reads them from 32 frames, a word to a lane,
// and transposes those into planes of bits in shared memory. Then a thread selects for each sample.
// Bound by reading the ring.
#include "cuda/median/bit-planes.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int GROUP = 32;

// Bytes from slot 0 to each frame. The last one repeats, so that no load needs a condition.
template <int GROUPS>
struct Frames {
  size_t offsets[GROUPS][GROUP];
};

template <class T, int GROUPS>
__global__ void __launch_bounds__(GROUPS *WARP)
    time_kernel(DependentLaunch dependency, CfSelection job,
                const __grid_constant__ Frames<GROUPS> frames) {
  constexpr int BITS = 8 * sizeof(T);
  constexpr int PER_WORD = 4 / sizeof(T);
  __shared__ Vector<uint32_t, PER_WORD> planes[GROUPS][BITS][WARP];
  const DependencyGuard guard(dependency);
  const int row_samples = cf_row_samples(&job.dst);
  const int left = int(blockIdx.x) * WARP * PER_WORD;
  const int y = int(blockIdx.y);
  const int group = __shfl_sync(ALL_LANES, int(threadIdx.x / WARP), 0); // shows it to be uniform

  const int first = left + lane_index() * PER_WORD;
  const uint8_t *own = cf_row(&job.src.plane, y) + (first < row_samples ? first : 0) * sizeof(T);
  uint32_t words[GROUP];
#pragma unroll
  for (int i = 0; i < GROUP; i++)
    words[i] = *reinterpret_cast<const uint32_t *>(own + frames.offsets[group][i]);
  uint32_t sliced[PER_WORD][BITS];
#pragma unroll
  for (int s = 0; s < PER_WORD; s++)
    slice_sample<T>(words, s, sliced[s]);
#pragma unroll
  for (int bit = 0; bit < BITS; bit++) {
    Vector<uint32_t, PER_WORD> all;
#pragma unroll
    for (int s = 0; s < PER_WORD; s++)
      all[s] = sliced[s][bit];
    planes[group][bit][lane_index()] = all;
  }
  __syncthreads();

  for (int s = int(threadIdx.x); s < min(WARP * PER_WORD, row_samples - left); s += GROUPS * WARP) {
    uint32_t candidates[GROUPS];
#pragma unroll
    for (int i = 0; i < GROUPS; i++)
      candidates[i] = 0xffffffffU >> (i < GROUPS - 1 ? 0 : GROUPS * GROUP - job.src.count);
    reinterpret_cast<T *>(cf_row(&job.dst, y))[left + s] =
        T(select_from_planes<T>(job, candidates, [&](int bit, int i) {
          return planes[i][bit][s / PER_WORD][s % PER_WORD];
        }));
  }
}

} // namespace

void select_in_time(CfDevice *device, const CfSelection &job, CfOrder order) {
  with_bound<2, 3, 4, 5, 6, 7, 8>(device, cf_ceil_div(job.src.count, GROUP), [&](auto groups) {
    constexpr int GROUPS = groups.value;
    cf_device_chose(device, "bit planes in time of %d words", GROUPS);
    Frames<GROUPS> frames = {};
    for (int i = 0; i < GROUPS * GROUP; i++)
      frames.offsets[i / GROUP][i % GROUP] = cf_stack_offset(&job.src, min(i, job.src.count - 1));
    launch(device,
           job.dst.type == CF_U8 ? time_kernel<uint8_t, GROUPS> : time_kernel<uint16_t, GROUPS>,
           {dim3(cf_ceil_div(cf_row_bytes(&job.dst), 4 * WARP), job.dst.height), GROUPS * WARP},
           dependent_launch(order), job, frames);
  });
}

} // namespace cf
