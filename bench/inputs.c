/* The benchmark's frames: noise, or a picture that is tiled and drifts from frame to frame. The
 * picture is a photo or a stereo pair from CUDAFILTERS_DATA, or without that a generated one. */
#include "bench/bench.h"
#include "core/backend.h"
#include "core/parallel.h"

#include <png.h>

typedef struct {
  int width, height;
  uint8_t *rgb;
} Tile;

static Tile load_tile(const char *name) {
  enum { SIDE = 512 };
  const char *folder = g_getenv("CUDAFILTERS_DATA");
  if (!folder) {
    Tile tile = {SIDE, SIDE, g_malloc((size_t)3 * SIDE * SIDE)};
    for (int i = 0; i < 3 * SIDE * SIDE; i++) {
      const int x = i / 3 % SIDE;
      const int y = i / 3 / SIDE;
      const int patch = (x / 90 + y / 70 + i % 3) % 3;
      tile.rgb[i] = (uint8_t)(60 * patch + 65 + 60 * sin(x * 0.05) * cos(y * 0.08));
    }
    return tile;
  }
  g_autofree char *path = g_build_filename(folder, name, NULL);
  png_image image = {.version = PNG_IMAGE_VERSION};
  if (!png_image_begin_read_from_file(&image, path))
    die("%s: %s", path, image.message);
  image.format = PNG_FORMAT_RGB;
  const Tile tile = {(int)image.width, (int)image.height,
                     g_malloc((size_t)3 * image.width * image.height)};
  if (!png_image_finish_read(&image, NULL, tile.rgb, 0, NULL))
    die("%s: %s", path, image.message);
  return tile;
}

size_t frame_bytes(const CfVideo *video) {
  CfFrame frame = cf_frame_describe(video);
  return cf_frame_lay_out(&frame, NULL);
}

CfFrame frame_at(const CfVideo *video, uint8_t *data, int index, CfMemory memory) {
  CfFrame frame = cf_frame_describe(video);
  cf_frame_lay_out(&frame, data + index * frame_bytes(video));
  frame.memory = memory;
  return frame;
}

typedef struct {
  const CfVideo *video;
  Content content;
  Tile views[2];
  int view_width;
  uint8_t *data;
} Job;

/* From 0 to 255. */
static float picture_level(const Job *job, int plane, int channel, int x, int y, int frame) {
  const CfFormat *format = job->video->format;
  const CfShift shift = cf_format_subsampling(format, plane);
  x <<= shift.x;
  y <<= shift.y;
  const Tile *tile = &job->views[x >= job->view_width];
  const int column = (x % job->view_width + frame) % tile->width;
  const uint8_t *rgb = tile->rgb + (ptrdiff_t)3 * (y % tile->height * tile->width + column);
  if (plane == format->alpha.plane && channel == format->alpha.channel)
    return 255.0F;
  if (format->model == CF_RGB)
    return (float)rgb[(plane + channel) % 3];
  return plane == 0 ? (float)rgb[1] : 128 + (float)(rgb[plane + channel == 1 ? 2 : 0] - rgb[1]) / 2;
}

static void fill_frames(const void *data, int begin, int end, int part G_GNUC_UNUSED) {
  const Job *job = data;
  for (int index = begin; index < end; index++) {
    const CfFrame frame = frame_at(job->video, job->data, index, CF_MEMORY_HOST);
    guint64 state = index + 1;
    for (int p = 0; p < frame.n_planes; p++) {
      const CfPlane *plane = &frame.planes[p];
      for (int y = 0; y < plane->height; y++) {
        for (int i = 0; i < cf_row_samples(plane); i++) {
          state = state * 6364136223846793005U + 1442695040888963407U;
          const float chance = (float)(state >> 40) / 0x1p24F;
          /* Deep samples get their low bits from chance. */
          const float level = job->content == NOISE ? 255 * chance
                                                    : picture_level(job, p, i % plane->channels,
                                                                    i / plane->channels, y, index) +
                                                          (chance - 0.5F) * 0.99F;
          cf_write(plane, cf_row(plane, y), i, level * (float)cf_max_code(plane) / 255);
        }
      }
    }
  }
}

static uint8_t *pack_frames(const CfVideo *planar, uint8_t *data, const CfVideo *video, int count) {
  uint8_t *packed = g_malloc0(count * frame_bytes(video));
  CfDevice *cpu = cf_open_cpu();
  for (int i = 0; i < count; i++) {
    const CfFrame from = frame_at(planar, data, i, CF_MEMORY_HOST);
    const CfFrame to = frame_at(video, packed, i, CF_MEMORY_HOST);
    cpu->backend->pack(cpu, &from, &to);
  }
  cf_device_free(cpu);
  g_free(data);
  return packed;
}

uint8_t *inputs_new(const Work *work, Content content, int count) {
  const bool is_stereo = work->klass->output_size != NULL;
  CfVideo planar = work->in;
  planar.format = cf_format_unpacked(planar.format);
  Job job = {&planar,
             content,
             {load_tile(is_stereo ? "stereo/art/left.png" : "photos/kodim05.png"),
              load_tile("stereo/art/right.png")},
             is_stereo ? work->in.width / 2 : work->in.width,
             g_malloc0(count * frame_bytes(&planar))};
  cf_parallel_for(count, cf_parallel_parts(count), fill_frames, &job);
  g_free(job.views[0].rgb);
  g_free(job.views[1].rgb);
  return planar.format == work->in.format ? job.data
                                          : pack_frames(&planar, job.data, &work->in, count);
}
