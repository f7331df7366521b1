cuda_libraries = []
cuda_runtime = []
if not have_cuda
  subdir_done()
endif

cuda_runtime = [
  dependency('cuda', modules: ['cudart_static', 'cufft'], include_type: 'system'),
  cc.find_library('stdc++'),
]

cuda_args = ['-std=c++17', '-Xcompiler=-fno-exceptions,-Wno-missing-field-initializers',
  '-Xfatbin=-compress-all', '--threads=0']
archs = get_option('gpu_archs')
if archs == ['release']
  archs = ['75', '80', '86', '89', '90', '100', '120', '75-ptx']
endif
foreach arch : archs
  number = arch.split('-')[0]
  cuda_args += '-gencode=arch=compute_@0@,code=@1@_@0@'.format(
    number, arch.endswith('-ptx') ? 'compute' : 'sm')
endforeach

cuda_libraries += static_library('cf-cuda',
  files(
    'blur/box-float.cu',
    'blur/box.cu',
    'blur/convolve-bytes.cu',
    'blur/convolve.cu',
    'blur/pyramid.cu',
    'border.cu',
    'denoise/nlm-registers.cu',
    'denoise/nlm-tensor.cu',
    'denoise/nlm.cu',
    'denoise/noise.cu',
    'device.cu',
    'flare/fft-columns.cu',
    'flare/fft.cu',
    'flare/flare.cu',
    'flare/light.cu',
    'flare/tent.cu',
    'median/bits.cu',
    'median/columns.cu',
    'median/median.cu',
    'median/network.cu',
    'median/sliding.cu',
    'median/small.cu',
    'staging.c',
    'stereo/cost.cu',
    'stereo/finish.cu',
    'stereo/sgm-costs.cu',
    'stereo/sgm-paths.cu',
    'stereo/sgm-select.cu',
    'stereo/sgm.cu',
    'stereo/speckles.cu',
    'stereo/views.cu',
    'transfer.cu',
    'uplink.cu',
  ),
  cuda_args: cuda_args,
  include_directories: root,
  dependencies: [glib, cuda_runtime],
  gnu_symbol_visibility: 'hidden',
  pic: true)
