// From codes to the bright part's light, and from the flare back to codes.
//
// A thread for each pixel, or where chroma is subsampled, for each chroma sample. Packed pixels
// move as one vector. Each kernel sets the colour model that it is for, which drops the code of the
// others. No shared memory. Bound by memory, or by the look-ups of a transfer function.
#include "cuda/flare/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

template <int C>
__device__ CfTriple codes_of(const CfLightCodec &codec, const Vector<float, C> &pixel) {
  CfTriple codes = {};
#pragma unroll
  for (int i = 0; i < 3 * C; i++)
    if (codec.components[i / C].channel == i % C)
      codes.at[i / C] = pixel[i % C];
  return codes;
}

template <class L>
__global__ void extract_packed(DependentLaunch dependency, CfLightCodec codec, CfPlane src,
                               CfLight bright) {
  const DependencyGuard guard(dependency);
  const int x = thread_x();
  const int y = thread_y();
  codec.model = L::CHANNELS == 1 ? CF_GRAY : CF_RGB;
  if (x < bright.width && y < bright.height)
    cf_store_light(&bright, x, y,
                   cf_bright_part(&codec, codes_of(codec, read_pixel<L>(src, cf_row(&src, y), x)),
                                  cf_emphasis_at(&codec, x, y)));
}

template <class L>
__global__ void add_packed(DependentLaunch dependency, CfLightCodec codec, CfFlareMix mix,
                           CfPlane src, CfPlane dst) {
  constexpr int C = L::CHANNELS;
  const DependencyGuard guard(dependency);
  const int x = thread_x();
  const int y = thread_y();
  if (x >= dst.width || y >= dst.height)
    return;
  codec.model = C == 1 ? CF_GRAY : CF_RGB;
  Vector<float, C> pixel = read_pixel<L>(src, cf_row(&src, y), x);
  const CfTriple codes =
      cf_add_flare(&codec, &mix, codes_of(codec, pixel), cf_flare_at(&mix, x, y));
#pragma unroll
  for (int i = 0; i < (C == 1 ? 1 : 3 * C); i++)
    if (codec.components[i / C].channel == i % C)
      pixel[i % C] = sizeof(typename L::Sample) == 4
                         ? codes.at[i / C]
                         : cf_clampf(codes.at[i / C], 0.0F, float(cf_max_code(&dst)));
  write_pixel<L>(dst, x, y, pixel.at);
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

// Gray or RGB. Alpha is just a fourth channel here.
template <class Function>
void with_packed_layout(CfDevice *device, const CfPlane &plane, Function function) {
  if (plane.type == CF_U8)
    with_plain_layout<uint8_t, 1, 3, 4>(device, plane, function);
  else if (plane.type == CF_U16)
    with_plain_layout<uint16_t, 1, 4>(device, plane, function);
  else
    with_plain_layout<float, 1, 3, 4>(device, plane, function);
}

} // namespace

void extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                   const CfLight *bright) {
  const CfPlane &smallest = src->planes[codec->components[1].plane];
  const Grid grid = cover(smallest.width, smallest.height, {128, 2});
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
  const CfPlane &smallest = dst->planes[codec->components[1].plane];
  const Grid grid = cover(smallest.width, smallest.height, {128, 2});
  if (src->n_planes > 1)
    return with_block(device, *codec, *src, [&](auto block) {
      launch(device, add_planar<typename decltype(block)::Type>, grid, DependentLaunch{}, *codec,
             *mix, Components(*src), Components(*dst));
    });
  with_packed_layout(device, smallest, [&](auto layout) {
    launch(device, add_packed<decltype(layout)>, grid, DependentLaunch{}, *codec, *mix,
           src->planes[0], smallest);
  });
}

} // namespace cf
