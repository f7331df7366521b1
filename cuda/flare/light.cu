// From codes to the bright part's light, and from the flare back to codes.
//
// A thread for a few packed pixels, which each move as one vector, or else for each chroma sample.
// Each kernel sets the colour model that it is for, which drops the code of the others. No shared
// memory. Bound by memory, or by the look-ups of a transfer function.
#include "cuda/flare/operations.cuh"
#include "cuda/flare/packed.cuh"

namespace cf {
namespace {

constexpr int THREADS_ACROSS = 128;
constexpr int RUN = 4; // packed pixels of a thread, which share the finding of their rows

// A thread's pixels, a row of threads apart. Those past the row's end repeat its last.
// They are read once and written once, which keeps the light in the cache.
template <class L>
struct Run {
  int first = int(blockIdx.x * RUN * THREADS_ACROSS + threadIdx.x);
  int places[RUN];
  Vector<float, L::CHANNELS> pixels[RUN];

  __device__ Run(const CfPlane &src, int y) {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      places[i] = min(x(i), src.width - 1);
      const StoredPixel<L> stored = read_once(pixel_at<L>(src, places[i], y));
      pixels[i] = read_pixel<L>(src, reinterpret_cast<const uint8_t *>(&stored), 0);
    }
  }

  __device__ int x(int i) const {
    return first + i * THREADS_ACROSS;
  }
};

template <class L>
__global__ void extract_packed(DependentLaunch dependency, CfLightCodec codec, CfPlane src,
                               CfLight bright) {
  const DependencyGuard guard(dependency);
  const int y = thread_y();
  if (y >= bright.height)
    return;
  const Run<L> run(of_layout<L>(src), y);
  CfTriple lights[RUN];
#pragma unroll
  for (int i = 0; i < RUN; i++)
    lights[i] = bright_part<L>(codec, run.pixels[i], run.places[i], y);
#pragma unroll
  for (int i = 0; i < RUN; i++)
    if (run.x(i) < bright.width)
      cf_store_light(&bright, run.x(i), y, lights[i]);
}

template <class L>
__global__ void add_packed(DependentLaunch dependency, CfLightCodec codec, CfFlareMix mix,
                           CfPlane src, CfPlane dst) {
  const DependencyGuard guard(dependency);
  const int y = thread_y();
  if (y >= dst.height)
    return;
  codec.model = L::CHANNELS == 1 ? CF_GRAY : CF_RGB;
  src = of_layout<L>(src);
  dst = of_layout<L>(dst);
  const Order<L::CHANNELS> order(codec);
  Run<L> run(src, y);
  CfTriple flares[RUN];
#pragma unroll
  for (int i = 0; i < RUN; i++)
    flares[i] = cf_flare_at(&mix, run.places[i], y);
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    CfTriple codes = cf_add_flare(&codec, &mix, order.get(run.pixels[i]), flares[i]);
    for (int c = 0; c < 3 && sizeof(typename L::Sample) < 4; c++)
      codes.at[c] = cf_clampf(codes.at[c], 0.0F, float(cf_max_code(&dst)));
    order.set(run.pixels[i], codes);
    if (run.x(i) < dst.width)
      write_once(pixel_at<L>(dst, run.x(i), y), stored_pixel<L>(dst, run.pixels[i].at));
  }
}

// Each as a plane whose data points at its own channel.
struct Components {
  CfPlane planes[3];

  explicit Components(const CfFrame &frame)
      : planes{cf_frame_component(&frame, 0), cf_frame_component(&frame, 1),
               cf_frame_component(&frame, 2)} {}
};

// The pixels under a thread's chroma sample. At an odd edge, the last ones count twice.
template <CfColorModel COLOR_MODEL, class T, int WIDTH, int HEIGHT>
struct Block {
  static constexpr CfColorModel MODEL = COLOR_MODEL;
  static constexpr int PIXELS = WIDTH * HEIGHT;
  int2 places[PIXELS];
  CfTriple codes[PIXELS];

  __device__ static T &sample(const Components &frame, int component, int2 place) {
    const CfPlane &plane = frame.planes[component];
    return reinterpret_cast<T *>(cf_row(&plane, place.y))[place.x * plane.channels];
  }

  __device__ static float read(const Components &frame, int component, int2 place) {
    const int stored = sample(frame, component, place);
    return float(sizeof(T) == 1 ? stored : cf_code(&frame.planes[0], stored));
  }

  __device__ static void write(const Components &frame, int component, int2 place, float code) {
    const CfPlane &luma = frame.planes[0];
    sample(frame, component, place) =
        T(stored_bits<T>(luma, cf_clampf(code, 0.0F, float((1 << luma.depth) - 1))));
  }

  __device__ Block(const Components &src, int2 chroma) {
#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
      places[i] = {min(chroma.x * WIDTH + i % WIDTH, src.planes[0].width - 1),
                   min(chroma.y * HEIGHT + i / WIDTH, src.planes[0].height - 1)};
      codes[i] = {{read(src, 0, places[i]), read(src, 1, chroma), read(src, 2, chroma)}};
    }
  }
};

template <class B>
__global__ void extract_planar(DependentLaunch dependency, CfLightCodec codec, Components src,
                               CfLight bright) {
  const DependencyGuard guard(dependency);
  const int2 chroma = {thread_x(), thread_y()};
  if (chroma.x >= src.planes[1].width || chroma.y >= src.planes[1].height)
    return;
  codec.model = B::MODEL;
  B block(src, chroma);
#pragma unroll
  for (int i = 0; i < B::PIXELS; i++)
    block.codes[i] = cf_bright_part(&codec, block.codes[i],
                                    cf_emphasis_at(&codec, block.places[i].x, block.places[i].y));
#pragma unroll
  for (int i = 0; i < B::PIXELS; i++)
    cf_store_light(&bright, block.places[i].x, block.places[i].y, block.codes[i]);
}

template <class B>
__global__ void add_planar(DependentLaunch dependency, CfLightCodec codec, CfFlareMix mix,
                           Components src, Components dst) {
  const DependencyGuard guard(dependency);
  const int2 chroma = {thread_x(), thread_y()};
  if (chroma.x >= src.planes[1].width || chroma.y >= src.planes[1].height)
    return;
  codec.model = B::MODEL;
  B block(src, chroma);
  CfTriple flares[B::PIXELS];
#pragma unroll
  for (int i = 0; i < B::PIXELS; i++)
    flares[i] = cf_flare_at(&mix, block.places[i].x, block.places[i].y);
#pragma unroll
  for (int i = 0; i < B::PIXELS; i++)
    block.codes[i] = cf_add_flare(&codec, &mix, block.codes[i], flares[i]);
  float u = 0.0F;
  float v = 0.0F;
#pragma unroll
  for (int i = 0; i < B::PIXELS; i++) {
    B::write(dst, 0, block.places[i], block.codes[i].at[0]);
    u += block.codes[i].at[1] / B::PIXELS;
    v += block.codes[i].at[2] / B::PIXELS;
  }
  B::write(dst, 1, chroma, u);
  B::write(dst, 2, chroma, v);
}

template <class Function>
void with_block(CfDevice *device, const CfLightCodec &codec, const CfFrame &frame,
                Function function) {
  const auto with_shape = [&](auto model, auto halvings) {
    constexpr int WIDTH = halvings.value > 0 ? 2 : 1;
    constexpr int HEIGHT = halvings.value > 1 ? 2 : 1;
    if (frame.planes[0].type == CF_U8)
      function(Exactly<Block<model.value, uint8_t, WIDTH, HEIGHT>>{});
    else
      function(Exactly<Block<model.value, uint16_t, WIDTH, HEIGHT>>{});
  };
  if (codec.model == CF_RGB)
    return with_shape(std::integral_constant<CfColorModel, CF_RGB>{},
                      std::integral_constant<int, 0>{});
  with_bound<0, 1, 2>(device, codec.chroma_shift_x + codec.chroma_shift_y, [&](auto halvings) {
    with_shape(std::integral_constant<CfColorModel, CF_YUV>{}, halvings);
  });
}

Grid grid_for(const CfLightCodec &codec, const CfFrame &frame) {
  const CfPlane &smallest = frame.planes[codec.components[1].plane];
  const int runs = frame.n_planes > 1 ? smallest.width : cf_ceil_div(smallest.width, RUN);
  return cover(runs, smallest.height, {THREADS_ACROSS, 2});
}

} // namespace

void extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                   const CfLight *bright) {
  const Grid grid = grid_for(*codec, *src);
  if (src->n_planes > 1)
    return with_block(device, *codec, *src, [&](auto block) {
      launch(device, extract_planar<typename decltype(block)::Type>, grid, DependentLaunch{},
             *codec, Components(*src), *bright);
    });
  with_packed_layout(device, src->planes[0], [&](auto layout) {
    launch(device, extract_packed<decltype(layout)>, grid, DependentLaunch{}, *codec,
           src->planes[0], *bright);
  });
}

void add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
               const CfFrame *src, const CfFrame *dst) {
  const Grid grid = grid_for(*codec, *src);
  if (src->n_planes > 1)
    return with_block(device, *codec, *src, [&](auto block) {
      launch(device, add_planar<typename decltype(block)::Type>, grid, DependentLaunch{}, *codec,
             *mix, Components(*src), Components(*dst));
    });
  with_packed_layout(device, src->planes[0], [&](auto layout) {
    launch(device, add_packed<decltype(layout)>, grid, DependentLaunch{}, *codec, *mix,
           src->planes[0], dst->planes[0]);
  });
}

} // namespace cf
