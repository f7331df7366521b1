wrapped = ['g_try_malloc', 'g_free', 'aligned_alloc', 'free']
if have_cuda
  wrapped += ['cudaMalloc', 'cudaFree', 'cudaHostAlloc', 'cudaFreeHost', 'cudaStreamCreate',
    'cudaLaunchKernelExC', 'cudaEventSynchronize',
    'cudaMemGetInfo', 'cudaDeviceGetAttribute', 'dlopen', 'cf_cufft_load']
endif

test_dependencies = [elements]
foreach name : ['check', 'allocators', 'app', 'controller']
  test_dependencies += dependency('gstreamer-@0@-1.0'.format(name), include_type: 'system')
endforeach

tests = executable('cudafilters-tests',
  files(
    'main.c',
    'blur/blur.c',
    'denoise/blind.c',
    'denoise/camera.c',
    'denoise/nlm.c',
    'denoise/stages.c',
    'flare/exposure.c',
    'flare/flare.c',
    'flare/light.c',
    'flare/psf.c',
    'lib/frames.c',
    'lib/library.c',
    'median/median.c',
    'plugin/cards.c',
    'plugin/element.c',
    'plugin/failure.c',
    'plugin/formats.c',
    'plugin/memory.c',
    'plugin/neighbours.c',
    'plugin/soak.c',
    'plugin/storm.c',
    'plugin/time.c',
    'redact/pixels.c',
    'redact/stream.c',
    'stereo/cameras.c',
    'stereo/cost.c',
    'stereo/matcher.c',
    'stereo/pack.c',
    'stereo/rectify.c',
    'stereo/stereo.c',
    'support/buffer.c',
    'support/faults.c',
    'support/device.c',
    'support/picture.c',
    'support/pipeline.c',
    'support/harness.c',
  ),
  library_sources,
  dependencies: test_dependencies,
  override_options: ['optimization=1'],
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped))

suites = ['blur', 'median', 'nlm', 'denoise', 'camera', 'stages', 'flare', 'psf', 'exposure', 'redact', 'privacy', 'cost', 'stereo', 'cameras', 'pack', 'rectify', 'element',
    'formats', 'time', 'memory', 'neighbours', 'failure', 'storm', 'library', 'frames']
foreach suite : suites + (have_cuda ? ['cards'] : [])
  test(suite, tests, args: suite, suite: suite, timeout: 900)
endforeach

# It must have the GPU to itself, so it only runs by name.
test('soak', tests, args: 'soak', suite: 'soak', timeout: 1800, is_parallel: false)
add_test_setup('usual', exclude_suites: 'soak', is_default: true)

# Python cannot load a plugin that was built with a sanitizer.
if get_option('b_sanitize') == 'none'
  foreach suite : ['manual', 'command', 'package', 'calibrations', 'released', 'layout', 'toolkits']
    test(suite, find_program(suite + '.py'), suite: suite, timeout: 900, priority: 1,
      env: {'CUDAFILTERS_BUILD': meson.project_build_root()})
  endforeach
endif
