#include "core/staging.h"

#include "core/backend.h"

bool cf_frame_is_in_reach(const CfDevice *device, const CfFrame *frame) {
  const bool on_host = device->backend->on_host;
  if (on_host != (frame->memory == CF_MEMORY_HOST))
    return false;
  for (int i = 0; i < frame->n_planes; i++) {
    const CfPlane *plane = &frame->planes[i];
    const int alignment = on_host ? cf_sample_bytes(plane->type) : CF_ROW_ALIGNMENT;
    if ((uintptr_t)plane->data % alignment != 0 || plane->stride % alignment != 0)
      return false;
    if (frame->memory == CF_MEMORY_DEVICE && cf_row_bytes(plane) % alignment != 0)
      return false;
  }
  return true;
}

void cf_frame_place(CfFrame *frame, const CfDevice *device, uint8_t *data) {
  cf_frame_lay_out(frame, data);
  frame->memory = device->backend->on_host ? CF_MEMORY_HOST : CF_MEMORY_DEVICE_PADDED;
}

static CfFrame placed_in(CfDevice *device, CfBuffer *buffer, CfFrame frame, const char *purpose) {
  cf_frame_place(&frame, device,
                 cf_buffer_reserve(device, buffer, cf_frame_lay_out(&frame, NULL), purpose));
  return frame;
}

/* Where each plane of both frames goes on below the one before, as in NV12, one launch copies all.
 */
static bool join_planes(const CfFrame *frame, CfPlane *joined) {
  *joined = frame->planes[0];
  for (const CfPlane *next = frame->planes + 1; next < frame->planes + frame->n_planes; next++) {
    if (next->data != cf_row(joined, joined->height) || next->stride != joined->stride ||
        cf_row_bytes(next) != cf_row_bytes(joined))
      return false;
    joined->height += next->height;
  }
  return true;
}

static void move(CfDevice *device, const CfFrame *src, const CfFrame *dst) {
  const CfBackend *backend = device->backend;
  if (device->error)
    return;
  if (!backend->on_host && src->memory == CF_MEMORY_HOST) {
    backend->upload(device, src, dst);
  } else if (!backend->on_host && dst->memory == CF_MEMORY_HOST) {
    backend->download(device, src, dst);
  } else {
    const bool is_aligned = cf_frame_is_in_reach(device, src) && cf_frame_is_in_reach(device, dst);
    CfPlane from, to;
    const bool is_joined = join_planes(src, &from) && join_planes(dst, &to);
    for (int i = 0; i < (is_joined ? 1 : src->n_planes); i++) {
      const CfPlane *source = is_joined ? &from : &src->planes[i];
      const CfPlane *target = is_joined ? &to : &dst->planes[i];
      if (is_aligned)
        backend->copy_aligned(device, source, target, cf_order_at(i));
      else
        backend->copy(device, source, target);
    }
  }
}

CfFrame cf_staging_input(CfStaging *staging, CfDevice *device, const CfFrame *in) {
  if (cf_frame_is_in_reach(device, in))
    return *in;
  const CfFrame copy = placed_in(device, &staging->copy, *in, "a copy of the frame");
  move(device, in, &copy);
  return copy;
}

static CfFrame planar_frame(CfStaging *staging, CfDevice *device, const CfFrame *packed) {
  const CfVideo video = {cf_format_unpacked(packed->format), packed->width,
                         .height = packed->planes[0].height};
  return placed_in(device, &staging->planar, cf_frame_describe(&video), "the unpacked frame");
}

CfFrame cf_staging_unpack(CfStaging *staging, CfDevice *device, const CfFrame *staged) {
  if (!staged->format->planar_name)
    return *staged;
  const CfFrame planar = planar_frame(staging, device, staged);
  device->backend->unpack(device, staged, &planar);
  return planar;
}

void cf_staging_store(CfStaging *staging, CfDevice *device, const CfFrame *in, const CfFrame *dst) {
  if (in->format->planar_name) {
    const CfFrame packed = cf_staging_input(staging, device, in);
    device->backend->unpack(device, &packed, dst);
  } else {
    move(device, in, dst);
  }
}

static CfFrame writable(CfStaging *staging, CfDevice *device, const CfFrame *out) {
  if (cf_frame_is_in_reach(device, out))
    return *out;
  if (!device->backend->on_host)
    device->backend->await_download(device);
  return placed_in(device, &staging->copy, *out, "the output frame");
}

CfFrame cf_staging_output(CfStaging *staging, CfDevice *device, const CfFrame *out,
                          bool as_packed) {
  return out->format->planar_name && !as_packed ? planar_frame(staging, device, out)
                                                : writable(staging, device, out);
}

void cf_staging_write_back(CfStaging *staging, CfDevice *device, const CfFrame *written,
                           const CfFrame *out) {
  CfFrame finished = *written;
  if (written->format != out->format) {
    finished = writable(staging, device, out);
    device->backend->pack(device, written, &finished);
  }
  if (!cf_frame_is_in_reach(device, out))
    move(device, &finished, out);
}

void cf_staging_release(CfStaging *staging, CfDevice *device) {
  cf_buffer_release(device, &staging->copy);
  cf_buffer_release(device, &staging->planar);
}
