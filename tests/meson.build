wrapped = ['g_try_malloc', 'g_free']
if have_cuda
  wrapped += ['cudaMalloc', 'cudaFree', 'cudaHostAlloc', 'cudaFreeHost', 'cudaStreamCreate',
    'cudaLaunchKernel', 'cufftCreate', 'cufftExecC2C']
endif

test_dependencies = [elements]
foreach name : ['check', 'app', 'controller']
  test_dependencies += dependency('gstreamer-@0@-1.0'.format(name), include_type: 'system')
endforeach

tests = executable('cudafilters-tests',
  files(
    'main.c',
    'blur/blur.c',
    'denoise/blind.c',
    'denoise/nlm.c',
    'flare/flare.c',
    'flare/light.c',
    'flare/psf.c',
    'lib/library.c',
    'median/median.c',
    'plugin/element.c',
    'plugin/failure.c',
    'plugin/formats.c',
    'plugin/memory.c',
    'plugin/soak.c',
    'plugin/storm.c',
    'plugin/time.c',
    'stereo/cost.c',
    'stereo/matcher.c',
    'stereo/stereo.c',
    'support/faults.c',
    'support/picture.c',
    'support/pipeline.c',
    'support/rig.c',
  ),
  library_sources,
  dependencies: test_dependencies,
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped))

test('cudafilters', tests, timeout: 900)
