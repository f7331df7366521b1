/* Hides zones and detections. */
#include "core/backend.h"
#include "core/picture.h"
#include "filters/redact/operations.h"
#include "filters/redact/regions.h"

typedef CfRedactSettings Settings;

typedef struct {
  CfRegions regions;
  CfBuffer table, cells, count;
  CfRedaction latest;
  int64_t uncovered; /* frames */
} State;

enum { UNCOVERED_FRAMES, DETECTIONS, COVERED, WARNINGS }; /* the readings */

static const CfChoice methods[] = {
    {"solid", "Fill with 'color'; the only method that cannot be undone"},
    {"pixelate", "A mosaic"},
    {"blur", "A Gaussian blur"},
    {0},
};
static const CfChoice shapes[] = {
    {"rectangle", "The detection's box"}, {"ellipse", "The ellipse around that box"}, {0}};
static const CfChoice all_labels[] = {{"all", NULL}};

static const CfParam params[] = {
    {"method", CF_PARAM_CHOICE, offsetof(Settings, method), 0, 0, CF_REDACT_SOLID,
     "What covers a region", methods, false},
    {"color", CF_PARAM_COLOR, offsetof(Settings, color), 0, 0xffffff, 0,
     "The solid fill, as 0xRRGGBB in sRGB", NULL, false},
    {"cells", CF_PARAM_INT, offsetof(Settings, cells), 1, 256, 6,
     "A mosaic's cell and a blur's sigma are a region's shorter side divided by this", NULL, false},
    {"zones", CF_PARAM_TEXT, offsetof(Settings, zones), 0, 0, 0,
     "Shapes separated by ';': x,y,width,height or a polygon's corners, in pixels or with %", NULL,
     false},
    {"mask-location", CF_PARAM_TEXT, offsetof(Settings, mask_location), 0, 0, 0,
     "A PNG, stretched to the frame, whose white or else whose opaque parts are covered", NULL,
     false},
    {"detections-location", CF_PARAM_TEXT, offsetof(Settings, detections_location), 0, 0, 0,
     "A text file of boxes, each line frame,id,left,top,width,height[,confidence], counted from 1",
     NULL, false},
    {"labels", CF_PARAM_TEXT, offsetof(Settings, labels), 0, 0, 0,
     "Comma-separated labels of the detections that count; or all, or none", all_labels, false},
    {"min-confidence", CF_PARAM_DOUBLE, offsetof(Settings, min_confidence), 0, 1, 0,
     "Detections of less confidence do not count; one without any always does", NULL, false},
    {"margin", CF_PARAM_DOUBLE, offsetof(Settings, margin), 0, 10, 0.15,
     "A detection's box grows by this share of its size on each side", NULL, false},
    {"shape", CF_PARAM_CHOICE, offsetof(Settings, is_ellipse), 0, 0, 0,
     "What a detection's box is covered by", shapes, false},
    {"hold", CF_PARAM_INT, offsetof(Settings, hold), 0, CF_MAX_HOLD, 15,
     "Frames for which a detection stays covered after it was seen", NULL, false},
    {"lookahead", CF_PARAM_INT, offsetof(Settings, lookahead), 0, CF_MAX_FRAMES - 1, 0,
     "Frames for which it is covered before it is seen; adds as much latency", NULL, true},
    {"follow", CF_PARAM_BOOL, offsetof(Settings, follows), 0, 1, false,
     "Move a held detection with what it covers, and grow it where that is in doubt", NULL, false},
    {"feather", CF_PARAM_INT, offsetof(Settings, feather), 0, 1024, 0,
     "Pixels of soft edge, outside what is covered", NULL, false},
    {"invert", CF_PARAM_BOOL, offsetof(Settings, inverts), 0, 1, false, "Cover all but the regions",
     NULL, false},
    {0},
};

static CfSpan span(const void *settings) {
  const int lookahead = ((const Settings *)settings)->lookahead;
  return (CfSpan){lookahead + 1, lookahead};
}

static bool reads_packed(const CfDevice *device G_GNUC_UNUSED, const void *settings,
                         const CfFormat *format) {
  return format->storage == CF_PACKED_BYTES && !((const Settings *)settings)->follows;
}

/* SDR video shows sRGB's signal as it is. HDR and linear light get it at reference white. */
static CfCell codes_of(const CfVideo *video, int color) {
  const CfColorimetry *is = &video->color;
  double rgb[3];
  for (int c = 0; c < 3; c++) {
    rgb[c] = (color >> (16 - 8 * c) & UINT8_MAX) / 255.0;
    if (!is->encode || is->white != 1)
      rgb[c] = is->encode ? is->encode(is->transfer, cf_srgb_light(rgb[c]) * is->white)
                          : cf_srgb_light(rgb[c]);
  }
  const double luma = is->kr * rgb[0] + (1 - is->kr - is->kb) * rgb[1] + is->kb * rgb[2];
  const double yuv[] = {luma, (rgb[2] - luma) / (2 - 2 * is->kb),
                        (rgb[0] - luma) / (2 - 2 * is->kr)};
  CfCell codes = {
      .at[3] = video->format->type == CF_F32 ? 1.0F : (float)((1 << video->format->depth) - 1)};
  for (int c = 0; c < 3; c++)
    codes.at[c] =
        cf_video_code_offset(video, c) +
        cf_video_code_span(video, c) * (float)(video->format->model == CF_RGB ? rgb : yuv)[c];
  return codes;
}

static CfRedaction job_for(const CfTask *task) {
  const Settings *settings = task->settings;
  const CfFormat *format = task->out.format;
  const bool has_alpha = format->alpha.channel != CF_NO_ALPHA;
  CfRedaction job = {.components = format->model == CF_GRAY ? 1 : 3 + has_alpha,
                     .interlaced = task->in.interlaced,
                     .method = settings->method,
                     .color = codes_of(task->video, settings->color),
                     .feather = settings->feather,
                     .inverts = settings->inverts};
  for (int c = 0; c < job.components; c++) {
    const CfComponent place = c < 3 ? format->components[c] : format->alpha;
    job.planes[c] = cf_plane_at_channel(task->out.planes[place.plane], place.channel);
    if (format->model == CF_YUV && (c == 1 || c == 2))
      job.shifts[c] = (CfShift){format->chroma_shift_x, format->chroma_shift_y};
  }
  if (format->storage == CF_PACKED_BYTES) {
    job.planes[0].channels = 2;
    job.planes[0].width = task->video->width;
  }
  return job;
}

static CfBox tiles_reached(const CfTask *task, const GArray *regions) {
  CfBox all = {0};
  for (guint i = 0; i < regions->len; i++)
    all = cf_box_union(all, g_array_index(regions, CfRegion, i).area);
  const CfBox box = cf_box_within(cf_box_grown(all, ((const Settings *)task->settings)->feather),
                                  (CfBox){0, 0, task->video->width, task->video->height});
  return (CfBox){box.left / CF_TILE, box.top / CF_TILE, cf_ceil_div(box.right, CF_TILE),
                 cf_ceil_div(box.bottom, CF_TILE)};
}

static const CfRegion *send_regions(CfDevice *device, State *state) {
  const GArray *regions = state->regions.current;
  const size_t size = regions->len * sizeof(CfRegion);
  uint8_t *table =
      cf_buffer_reserve(device, &state->table, (size_t)1 << g_bit_storage(size), "the regions");
  if (table)
    device->backend->send_table(device, table, regions->data, (int)size);
  return (const CfRegion *)table;
}

static void place_grids(const CfTask *task, CfRedaction *job) {
  State *state = task->state;
  const GArray *regions = state->regions.current;
  size_t count = 0;
  job->gridded = job->inverts ? 1 : (int)regions->len;
  for (int i = 0; i < job->gridded; i++) {
    CfRegion *region = &g_array_index(regions, CfRegion, i);
    region->across = cf_ceil_div(region->area.right - region->area.left, region->cell);
    region->down = cf_ceil_div(region->area.bottom - region->area.top, region->cell);
    region->per_pixel = 1.0F / (float)region->cell;
    region->first_cell = (int)count;
    count += (size_t)region->across * region->down;
  }
  if (count > INT32_MAX / 32)
    cf_device_fail(task->device, CF_ERROR_MEMORY,
                   "The regions have too many cells. Lower 'cells'.");
  job->cell_count = (int)count;
  job->largest_cell = g_array_index(regions, CfRegion, 0).cell;
  job->cells[0] =
      (CfCell *)cf_buffer_reserve(task->device, &state->cells,
                                  2 * sizeof(CfCell) << g_bit_storage(count), "the regions' cells");
  job->cells[1] = job->cells[0] ? job->cells[0] + count : NULL;
}

static void run(const CfTask *task) {
  State *state = task->state;
  const CfRedactOperations *operations = cf_redact_operations(task->device);
  state->latest.count = 0;
  if (!cf_regions_gather(&state->regions, task))
    return;
  for (int i = 0; i < task->in.n_planes; i++)
    if (task->in.planes[i].data != task->out.planes[i].data)
      cf_task_keep_plane(task, i);
  const GArray *regions = state->regions.current;
  state->uncovered += regions->len == 0;
  float *readings = task->device->readings;
  readings[UNCOVERED_FRAMES] = (float)state->uncovered;
  readings[DETECTIONS] = (float)state->regions.held.own;
  readings[WARNINGS] = (float)state->regions.warnings;
  if (regions->len == 0)
    return;
  CfRedaction job = job_for(task);
  job.count = (int)regions->len;
  job.tiles = tiles_reached(task, regions);
  const bool is_solid = job.method == CF_REDACT_SOLID;
  const bool are_few = is_solid && job.count <= CF_FEW_REGIONS;
  if (!is_solid)
    place_grids(task, &job);
  if (!are_few)
    job.regions = send_regions(task->device, state);
  if (!is_solid)
    operations->average_cells(task->device, &job);
  if (job.method == CF_REDACT_BLUR)
    operations->smooth_cells(task->device, &job);
  operations->cover(task->device, &job, are_few ? (const CfRegion *)regions->data : NULL);
  cf_device_chose(task->device, "%s", methods[job.method].name);
  state->latest = job;
}

static void measure(CfDevice *device, void *data) {
  State *state = data;
  CfRedaction job = state->latest;
  int hidden = 0;
  device->readings[COVERED] = 0;
  if (job.count == 0)
    return;
  job.regions = send_regions(device, state);
  int *count = (int *)cf_buffer_reserve(device, &state->count, sizeof hidden, "the regions");
  if (!count)
    return;
  cf_device_copy_bytes(device, count, &hidden, sizeof hidden);
  cf_redact_operations(device)->count_covered(device, &job, count);
  cf_device_copy_bytes(device, &hidden, count, sizeof hidden);
  device->backend->wait(device);
  device->readings[COVERED] = (float)((double)hidden / job.planes[0].width / job.planes[0].height);
}

static const char *warning(const float *readings) {
  static const char *const texts[CF_REDACT_WARNINGS] = {
      [CF_ZONE_OUTSIDE] = "A zone covers nothing: it lies outside the frame, or has no area.",
      [CF_MASK_EMPTY] = "The mask covers nothing. Only its white covers, or what is opaque in a "
                        "picture with transparency.",
      [CF_MASK_COLORED] = "The mask has colours that are too dark to cover, such as red. Paint "
                          "them white.",
      [CF_FILE_EMPTY] = "The file of detections has no boxes.",
      [CF_FILE_OUTSIDE] = "The file of detections has boxes outside the frame. It may have been "
                          "made for another size, or for the picture turned upright.",
  };
  if (readings[WARNINGS] == 0)
    return NULL;
  char all[512] = "";
  for (int i = 0; i < CF_REDACT_WARNINGS; i++) {
    if ((int)readings[WARNINGS] >> i & 1) {
      g_strlcat(all, *all ? " " : "", sizeof all);
      g_strlcat(all, texts[i], sizeof all);
    }
  }
  return g_intern_string(all);
}

static void note_detections(void *state, const CfFrame *frame, int64_t number) {
  cf_held_note(&((State *)state)->regions.held, frame, number);
}

static GArray *held_detections(const void *state) {
  return cf_held_next(&((const State *)state)->regions.held);
}

static void forget_files(void *state) {
  CfRegions *regions = &((State *)state)->regions;
  regions->is_ready = false;
  cf_held_forget_file(&regions->held);
}

static bool remembers(const void *data) {
  const Settings *settings = data;
  return settings->follows || settings->detections_location;
}

static void release(CfDevice *device, void *data) {
  State *state = data;
  cf_regions_release(&state->regions, device);
  cf_buffer_release(device, &state->table);
  cf_buffer_release(device, &state->cells);
  cf_buffer_release(device, &state->count);
}

static const CfReport report = {
    .message = "cudafilters-redact",
    .fields = {[UNCOVERED_FRAMES] = "uncovered-frames",
               [DETECTIONS] = "detections",
               [COVERED] = "covered"},
    .warning = warning,
    .measure = measure,
    .property = "uncovered-frames",
    .meaning = "Count of the frames in which nothing was covered, since the caps were set",
};

const CfFilterClass cf_redact = {
    .name = "redact",
    .title = "redaction",
    .summary = "Hides fixed zones, and the faces, plates or people that a detector has found",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(State),
    .run = run,
    .release = release,
    .span = span,
    .reads_packed = reads_packed,
    .note_detections = note_detections,
    .held_detections = held_detections,
    .forget_files = forget_files,
    .remembers = remembers,
    .report = &report,
    .works_in_place = true,
    .takes_floats = true,
};
