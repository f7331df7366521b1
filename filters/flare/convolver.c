#include "filters/flare/convolver.h"

#include "filters/flare/psf.h"

static int friendly_size(int least) {
  for (int size = cf_round_up(MAX(least, CF_LEAST_CANVAS), CF_CANVAS_UNIT);;
       size += CF_CANVAS_UNIT) {
    int rest = size;
    for (int factor = 2; factor <= 5; factor++)
      while (rest % factor == 0)
        rest /= factor;
    if (rest == 1)
      return size;
  }
}

static bool make_canvas(CfDevice *device, CfConvolver *self, int width, int height,
                        CfRadius reach) {
  CfSpectrum kernel = {.row_bins = friendly_size(cf_ceil_div(width + reach.x, 2)),
                       .height = friendly_size(height + reach.y)};
  const size_t state_bytes = cf_flare_operations(device)->fft_state_bytes(&kernel);
  CfPlane canvas = cf_plane_describe(2 * kernel.row_bins, 3 * kernel.height, 1, CF_F32);
  CfPlane bins = canvas;
  CfPlane state = cf_plane_describe((int)state_bytes, 1, 1, CF_U8);
  CfPlane peak = cf_plane_describe(1, 1, 1, CF_F32);
  CfPlane *planes[] = {&canvas, &bins, &state, &peak};
  if (!cf_buffer_hold_planes(device, &self->memory, planes, G_N_ELEMENTS(planes), "the flare"))
    return false;
  kernel.bins = (CfComplex *)bins.data;
  kernel.state = state.data;
  self->kernel = kernel;
  self->picture = (CfLight){(float *)canvas.data, width, height, canvas.width};
  self->peak = (float *)peak.data;
  return true;
}

/* Each quarter of the kernel goes to a corner of the canvas, to put its centre at the origin. */
static void place_psf(CfDevice *device, const CfPsf *psf, const CfLight *canvas) {
  cf_light_clear(device, canvas);
  for (int corner = 0; corner < 4; corner++) {
    const bool left = corner & 1;
    const bool above = corner & 2;
    const int width = left ? psf->centre.x : psf->light.width - psf->centre.x;
    const int height = above ? psf->centre.y : psf->light.height - psf->centre.y;
    for (int c = 0; c < 3 && width > 0 && height > 0; c++) {
      const CfPlane from = cf_light_plane(&psf->light, c, left ? 0 : psf->centre.x,
                                          above ? 0 : psf->centre.y, width, height);
      const CfPlane to = cf_light_plane(canvas, c, left ? canvas->width - width : 0,
                                        above ? canvas->height - height : 0, width, height);
      device->backend->copy(device, &from, &to);
    }
  }
}

static bool is_same_shape(const CfKernelShape *a, const CfKernelShape *b) {
  return a->kernel == b->kernel && a->blades == b->blades && a->angle == b->angle &&
         a->size == b->size;
}

bool cf_convolver_prepare(CfDevice *device, CfConvolver *self, int width, int height,
                          const CfKernelShape *shape, const char *psf_path) {
  if (device->error)
    return false;
  if (self->is_ready && g_strcmp0(psf_path, self->psf_path) == 0 &&
      (psf_path || is_same_shape(shape, &self->shape)))
    return true;
  if (!cf_device_can_prepare(device))
    return false;

  self->is_ready = false;
  self->shape = *shape;
  cf_text_replace(&self->psf_path, psf_path);
  CfPsf psf = {0};
  if (psf_path && !cf_psf_load(psf_path, shape->reach, &psf, &device->error))
    return false;
  if (make_canvas(device, self, width, height, psf_path ? psf.centre : shape->reach)) {
    const CfLight canvas = {self->picture.data, self->picture.pitch, self->kernel.height,
                            self->picture.pitch};
    if (psf_path)
      place_psf(device, &psf, &canvas);
    else
      cf_flare_operations(device)->draw_kernel(device, shape, &canvas);
    cf_flare_operations(device)->fft_kernel(device, &canvas, &self->kernel,
                                            !psf_path && shape->halvings == 0);
  }
  g_free(psf.light.data);
  self->is_ready = !device->error;
  return self->is_ready;
}

void cf_convolver_run(CfDevice *device, const CfConvolver *self) {
  cf_flare_operations(device)->fft_convolve(device, &self->picture, &self->kernel, self->peak);
}

void cf_convolver_release(CfDevice *device, CfConvolver *self) {
  cf_buffer_release(device, &self->memory);
  cf_text_replace(&self->psf_path, NULL);
  *self = (CfConvolver){0};
}
