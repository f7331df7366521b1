# A made-up pair of wide-angle cameras 12 cm apart, in Kalibr's form, for the demo and the benchmark.
cam0:
  camera_model: pinhole
  intrinsics: [1180.0, 1178.0, 968.0, 531.0]
  distortion_model: radtan
  distortion_coeffs: [-0.28, 0.075, 0.0004, -0.0002]
  resolution: [1920, 1080]
cam1:
  camera_model: pinhole
  intrinsics: [1176.0, 1175.0, 949.0, 552.0]
  distortion_model: radtan
  distortion_coeffs: [-0.27, 0.07, -0.0003, 0.0005]
  resolution: [1920, 1080]
  T_cn_cnm1:
  - [0.999878, -0.012040, 0.009939, -0.12]
  - [0.011990, 0.999915, 0.005060, 0.001]
  - [-0.009999, -0.004940, 0.999938, 0.002]
  - [0.0, 0.0, 0.0, 1.0]
