/* What every back end provides: memory, copies and waiting. A filter's own operations are in its
 * family's table. Planes are in the back end's memory unless said otherwise, and a source never
 * overlaps a destination. */
#pragma once

#include "core/device.h"
#include "core/paint.h"
#include "core/rearrange.h"

CF_BEGIN_DECLS

typedef struct CfBackend {
  const char *name;
  bool on_host;

  void (*close)(CfDevice *device);
  void (*wait)(CfDevice *device);
  size_t (*available_memory)(CfDevice *device);
  void *(*allocate)(CfDevice *device, size_t size);
  void (*release)(CfDevice *device, void *data);
  void (*clear)(CfDevice *device, const CfPlane *plane);
  /* Either plane may be on the host. */
  void (*copy)(CfDevice *device, const CfPlane *src, const CfPlane *dst);
  /* A table from the host, which may change once this returns. It does not wait for earlier work.
   * `to` keeps to CF_ROW_ALIGNMENT. */
  void (*send_table)(CfDevice *device, void *to, const void *from, int size);
  /* Between planes that keep to CF_ROW_ALIGNMENT. */
  void (*copy_aligned)(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfOrder order);
  /* Whole frames from and to the host, as fast as the bus allows. */
  void (*upload)(CfDevice *device, const CfFrame *src, const CfFrame *dst);
  void (*download)(CfDevice *device, const CfFrame *src, const CfFrame *dst);
  /* Holds later work back until the last download has read its source. */
  void (*await_download)(CfDevice *device);

  void (*rearrange)(CfDevice *device, const CfRearrangement *job);

  /* Between a packed frame and the same samples in a planar format. */
  void (*unpack)(CfDevice *device, const CfFrame *packed, const CfFrame *planar);
  void (*pack)(CfDevice *device, const CfFrame *planar, const CfFrame *packed);

  void (*paint_border)(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                       const CfBorderPaint *paint);

} CfBackend;

CF_END_DECLS
