/* What detectors have attached to a buffer. */
#pragma once

#include "core/detection.h"
#include "core/device.h"

#include <gst/gst.h>

/* As cf_detections_add() does. A mask that cannot be read fails the device. */
void cf_detections_add_metas(GArray **detections, GstBuffer *buffer, CfDevice *device);
