png = dependency('libpng', include_type: 'system')

filters_library = static_library('cf-filters',
  files(
    'blur/blur.c',
    'denoise/denoise.c',
    'denoise/nlm.c',
    'denoise/survey.c',
    'flare/convolver.c',
    'flare/flare.c',
    'flare/light.c',
    'flare/psf.c',
    'median/median.c',
    'stereo/cost.c',
    'stereo/stereo.c',
    'stereo/views.c',
  ),
  include_directories: root,
  dependencies: [glib, libm, png],
  gnu_symbol_visibility: 'hidden',
  pic: true)
