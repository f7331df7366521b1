/* Reading and checking a caller's frames. */
#include "core/names.h"
#include "filters/stereo/pair.h"
#include "lib/handle.h"

#define SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))

/* A program of an earlier release has fewer members, and one of a later release more. */
static bool copy_struct(const CudaFiltersFrames *given, CudaFiltersFrames *frames, GError **error) {
  /* NOLINTNEXTLINE(bugprone-sizeof-expression): the pointer is the member. */
  if (!given || given->size < SIZE_THROUGH(CudaFiltersFrames, right))
    return cf_fault(error, "Frames are NULL, or their 'size' is not sizeof(CudaFiltersFrames).");
  for (size_t i = sizeof *frames; i < given->size; i++)
    if (((const char *)given)[i] != 0)
      return cf_fault(error, "Frames use a member that this release of the library does not have.");
  *frames = (CudaFiltersFrames){0};
  memcpy(frames, given, MIN(given->size, sizeof *frames));
  return true;
}

static bool are_in_range(const CudaFiltersFrames *frames, GError **error) {
  /* A cost volume is as high as all its slices. */
  if (MIN(frames->width, frames->height) < 1 || frames->width > CF_MAX_SIZE ||
      frames->height > CF_MAX_SIZE * CF_MAX_DISPARITIES || frames->count < 1)
    return cf_fault(error,
                    "Frames must be 1 to %d pixels a side and at least one, not %d of %dx%d.",
                    CF_MAX_SIZE, frames->count, frames->width, frames->height);
  if (frames->memory > CUDAFILTERS_MEMORY_DEVICE || frames->transfer > CUDAFILTERS_TRANSFER_HLG ||
      frames->matrix > CUDAFILTERS_MATRIX_BT2020 || frames->range > CUDAFILTERS_RANGE_LIMITED)
    return cf_fault(error,
                    "The frames' memory, transfer, matrix or range is none of its constants.");
  if (frames->box_count < 0 || (frames->box_count > 0 && !frames->boxes))
    return cf_fault(error, "The frames' boxes are NULL, or their count is negative.");
  for (int i = 0; i < frames->box_count; i++) {
    const CudaFiltersBox *box = &frames->boxes[i];
    if (!isfinite(box->x + box->y + box->width + box->height) || MIN(box->width, box->height) < 0)
      return cf_fault(error, "Box %d must be finite, with no negative width or height.", i);
  }
  return true;
}

bool cf_frames_read(const CudaFiltersFrames *given, CfFrames *frames, GError **error) {
  if (!copy_struct(given, &frames->given, error))
    return false;
  const char *name = given->format ? given->format : "";
  frames->format = cf_format_find(name);
  frames->right = NULL;
  if (frames->format)
    return are_in_range(&frames->given, error);
  g_autofree char *names = NULL;
  for (const CfFormat *format = cf_formats; format->name; format++)
    cf_names_add(&names, format->name);
  return cf_fault(error, "The format must be one of %s, not '%s'.", names, name);
}

CfFrame cf_frames_describe(const CfFrames *frames) {
  const CudaFiltersFrames *given = &frames->given;
  CfFrame frame =
      cf_frame_describe(&(CfVideo){frames->format, given->width, .height = given->height});
  frame.memory = given->memory == CUDAFILTERS_MEMORY_HOST ? CF_MEMORY_HOST : CF_MEMORY_DEVICE;
  frame.interlaced = given->is_interlaced;
  return frame;
}

bool cf_frames_are_usable(const CudaFilters *self, const CfFrames *frames, GError **error) {
  if (frames->given.memory != CUDAFILTERS_MEMORY_HOST && self->device->backend->on_host)
    return cf_fault(error, "The CPU back end cannot reach device memory.");
  for (int i = 0; i < cf_format_planes(frames->format); i++)
    if (!frames->given.planes[i].data)
      return cf_fault(error, "Plane %d of %s frames is NULL.", i, frames->format->name);
  return true;
}

/* Bytes that a plane may touch: `rows` runs of `length`. */
typedef struct {
  uintptr_t start;
  size_t length, stride;
  int rows;
} Extent;

static void stretch(Extent *extent, ptrdiff_t stride, int count) {
  extent->start += MIN(stride, 0) * (count - 1);
  extent->length += (size_t)ABS(stride) * (count - 1);
}

static Extent extent_of(const CudaFiltersPlane *given, const CfPlane *plane, int count) {
  Extent extent = {(uintptr_t)given->data, cf_sample_bytes(plane->type), 0, 1};
  stretch(&extent, given->channel_stride, plane->channels);
  stretch(&extent, given->pixel_stride, plane->width);
  if (count == 1 && given->row_stride > 0)
    return (Extent){extent.start, extent.length, given->row_stride, plane->height};
  stretch(&extent, given->row_stride, plane->height);
  stretch(&extent, given->frame_stride, count);
  return extent;
}

static uintptr_t end_of(Extent extent) {
  return extent.start + (extent.rows - 1) * extent.stride + extent.length;
}

/* Row by row, since one plane's rows may lie between the other's. */
static bool meet(Extent a, Extent b) {
  if (end_of(a) <= b.start || end_of(b) <= a.start)
    return false;
  while (a.rows > 0 && b.rows > 0) {
    Extent *earlier = a.start < b.start ? &a : &b;
    if (earlier->start + earlier->length > MAX(a.start, b.start))
      return true;
    earlier->start += earlier->stride;
    earlier->rows--;
  }
  return false;
}

bool cf_frames_overlap(const CfFrames *a, const CfFrames *b) {
  const CfFrame first = cf_frames_describe(a);
  const CfFrame second = cf_frames_describe(b);
  for (int i = 0; i < first.n_planes; i++)
    for (int j = 0; j < second.n_planes; j++)
      if (meet(extent_of(&a->given.planes[i], &first.planes[i], a->given.count),
               extent_of(&b->given.planes[j], &second.planes[j], b->given.count)))
        return true;
  return false;
}

CudaFiltersStatus cudafilters_lay_out(CudaFiltersFrames *frames, void *data, size_t *bytes) {
  GError *error = NULL;
  CfFrames checked;
  if (!cf_frames_read(frames, &checked, &error))
    return cf_report(error);
  const CfFrame frame = cf_frames_describe(&checked);
  ptrdiff_t offset = 0;
  for (int i = 0; i < frame.n_planes; i++) {
    const CfStrided tight = cf_strided_plane(&frame.planes[i]);
    frames->planes[i] =
        (CudaFiltersPlane){data ? (uint8_t *)data + offset : NULL, tight.channel, tight.pixel,
                           .row_stride = cf_row_bytes(&frame.planes[i])};
    offset += frames->planes[i].row_stride * frame.planes[i].height;
  }
  if (offset > PTRDIFF_MAX / frames->count)
    return cf_refuse("The frames take more bytes than a pointer can address.");
  for (int i = 0; i < frame.n_planes; i++)
    frames->planes[i].frame_stride = offset;
  if (bytes)
    *bytes = (size_t)offset * frames->count;
  return CUDAFILTERS_OK;
}
