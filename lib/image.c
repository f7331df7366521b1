/* The short way for one image of floats. */
#include "lib/handle.h"

static size_t row_bytes(const CudaFiltersImage *image) {
  return sizeof(float) * image->width * image->channels;
}

static size_t stride_of(const CudaFiltersImage *image) {
  return image->stride ? image->stride : row_bytes(image);
}

static const char *fault_of(const CudaFiltersImage *image) {
  if (!image || !image->data)
    return "An image or its data is NULL.";
  if (MIN(image->width, image->height) < 1 || MAX(image->width, image->height) > CF_MAX_SIZE)
    return "An image's width and height must be from 1 to 16384.";
  if (image->channels != 1 && image->channels != 3 && image->channels != 4)
    return "An image must have 1, 3 or 4 channels.";
  if (stride_of(image) < row_bytes(image) || stride_of(image) > INT32_MAX)
    return "An image's stride, in bytes, must hold one row and be under 2 GiB.";
  return NULL;
}

static CudaFiltersFrames frames_of(const CudaFiltersImage *image) {
  static const char *const formats[] = {[1] = "GRAY_F32", [3] = "RGB_F32", [4] = "RGBA_F32"};
  const ptrdiff_t sample = sizeof(float);
  return (CudaFiltersFrames){
      sizeof(CudaFiltersFrames),
      formats[image->channels],
      image->width,
      image->height,
      1,
      image->memory,
      .planes = {{image->data, sample, sample * image->channels, (ptrdiff_t)stride_of(image), 0}}};
}

CudaFiltersStatus cudafilters_run(CudaFilters *handle, const CudaFiltersImage *in,
                                  const CudaFiltersImage *out) {
  const char *fault = !handle ? "The handle is NULL." : fault_of(in) ? fault_of(in) : fault_of(out);
  if (fault)
    return cf_refuse(fault);
  if (in->width != out->width || in->height != out->height || in->channels != out->channels)
    return cf_refuse("The input and the output must have the same size and channels.");
  const CfSpan span = cf_settings_span(handle->klass, handle->settings);
  if (span.lookahead > 0)
    return cf_refuse("Each run puts out the image it takes, so 'lookahead' must be 0.");

  const CudaFiltersFrames source = frames_of(in);
  const CudaFiltersFrames result = frames_of(out);
  int written = 0;
  /* Without a window in time, images have nothing to do with each other. */
  return span.frames == 1 ? cudafilters_apply(handle, &source, &result, CUDAFILTERS_WAIT)
                          : cudafilters_feed(handle, &source, &result, CUDAFILTERS_WAIT, &written);
}
