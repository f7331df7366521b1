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
    'border.cu',
    'box-float.cu',
    'box.cu',
    'convolve-bytes.cu',
    'convolve.cu',
    'device.cu',
    'fft-columns.cu',
    'fft.cu',
    'flare.cu',
    'light.cu',
    'median-bits.cu',
    'median-columns.cu',
    'median-network.cu',
    'median-sliding.cu',
    'median-small.cu',
    'median.cu',
    'nlm-registers.cu',
    'nlm-tensor.cu',
    'nlm.cu',
    'noise.cu',
    'pyramid.cu',
    'sgm-costs.cu',
    'sgm-paths.cu',
    'sgm-select.cu',
    'sgm.cu',
    'staging.c',
    'stereo-cost.cu',
    'stereo-finish.cu',
    'stereo-speckles.cu',
    'stereo-views.cu',
    'tent.cu',
    'transfer.cu',
    'uplink.cu',
  ),
  cuda_args: cuda_args,
  include_directories: root,
  dependencies: [glib, cuda_runtime],
  gnu_symbol_visibility: 'hidden',
  pic: true)
