/* What detectors have attached to a buffer. */
#pragma once

#include "core/detection.h"
#include "core/device.h"

#include <gst/gst.h>

/* Of CfDetection; NULL if there are none. A mask that cannot be read fails the device. */
GArray *cf_detections_of(GstBuffer *buffer, CfDevice *device);
