#include "filters/convolver.h"

#include "filters/psf.h"

/* The next multiple of CF_LIGHT_ALIGNMENT with no prime factor above 5. */
static int friendly_size(int least) {
  for (int size = cf_round_up(least, CF_LIGHT_ALIGNMENT);; size += CF_LIGHT_ALIGNMENT) {
    int rest = size;
    for (int factor = 2; factor <= 5; factor++)
      while (rest % factor == 0)
        rest /= factor;
    if (rest == 1)
      return size;
  }
}

static void free_fft(CfDevice *device, struct CfFft **fft) {
  if (*fft)
    device->backend->fft_free(g_steal_pointer(fft));
}

static bool make_canvas(CfDevice *device, CfConvolver *self, int width, int height,
                        CfRadius reach) {
  const CfSpectrum size = {NULL, friendly_size(width + reach.x) / 2,
                           friendly_size(height + reach.y)};
  if (self->fft && size.columns == self->work.columns && size.height == self->work.height)
    return true;

  free_fft(device, &self->fft);
  const size_t bytes = 3 * sizeof(CfComplex) * size.columns * size.height;
  const size_t held = self->work_memory.size + self->kernel_memory.size + self->picture_memory.size;
  const size_t needed = 2 * bytes + bytes / size.height * height;
  if (needed > held && !cf_device_has_room(device, needed - held, "the flare"))
    return false;
  self->work = self->kernel = size;
  self->work.terms = (CfComplex *)cf_buffer_reserve(device, &self->work_memory, bytes, "the flare");
  self->kernel.terms =
      (CfComplex *)cf_buffer_reserve(device, &self->kernel_memory, bytes, "the flare");
  self->picture = cf_light_reserve(device, &self->picture_memory, width, height, 2 * size.columns);
  if (!device->error)
    self->fft = device->backend->fft_new(device, &size, height);
  return self->fft != NULL;
}

/* Each quarter of the kernel goes to a corner of the canvas, which puts its centre at the origin.
 */
static void place_psf(CfDevice *device, const CfPsf *psf, const CfLight *canvas) {
  cf_light_clear_from(device, canvas, 0);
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
  if (self->is_ready && psf_path == self->psf_path &&
      (psf_path || is_same_shape(shape, &self->shape)))
    return true;

  self->is_ready = false;
  self->shape = *shape;
  self->psf_path = psf_path;
  CfPsf psf = {0};
  if (psf_path && !cf_psf_load(psf_path, shape->reach, &psf, &device->error))
    return false;
  if (make_canvas(device, self, width, height, psf_path ? psf.centre : shape->reach)) {
    const CfLight canvas = {(float *)self->work.terms, self->picture.pitch, self->work.height,
                            self->picture.pitch};
    if (psf_path)
      place_psf(device, &psf, &canvas);
    else
      device->backend->draw_kernel(device, shape, &canvas);
    device->backend->fft_forward(device, self->fft, &canvas, &self->kernel);
  }
  g_free(psf.light.data);
  self->is_ready = !device->error;
  return self->is_ready;
}

void cf_convolver_run(CfDevice *device, const CfConvolver *self) {
  cf_light_clear_from(device, &self->picture, self->picture.width);
  device->backend->fft_forward(device, self->fft, &self->picture, &self->work);
  device->backend->multiply_spectra(device, &self->work, &self->kernel, !self->psf_path);
  device->backend->fft_inverse(device, self->fft, &self->work, &self->picture);
}

void cf_convolver_release(CfDevice *device, CfConvolver *self) {
  free_fft(device, &self->fft);
  cf_buffer_release(device, &self->picture_memory);
  cf_buffer_release(device, &self->work_memory);
  cf_buffer_release(device, &self->kernel_memory);
  *self = (CfConvolver){0};
}
