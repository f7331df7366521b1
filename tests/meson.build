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
    'blur.c',
    'cost.c',
    'denoise.c',
    'element.c',
    'failure.c',
    'faults.c',
    'flare.c',
    'library.c',
    'light.c',
    'main.c',
    'matcher.c',
    'median.c',
    'memory.c',
    'nlm.c',
    'picture.c',
    'pipeline.c',
    'psf.c',
    'rig.c',
    'soak.c',
    'stereo.c',
    'storm.c',
    'time.c',
  ),
  library_sources,
  dependencies: test_dependencies,
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped))

test('cudafilters', tests, timeout: 900)
