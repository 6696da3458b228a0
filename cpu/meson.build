cpu_sources = files(
  'backend.c', 'gather.c', 'generate.c', 'map.c', 'map_cursor.c', 'map_loops.c', 'matmul.c', 'matmul_loops.c',
  'reduce.c', 'reduce_loops.c', 'scan.c', 'sort.c', 'widen.c', 'work.c',
  'counting.c', 'order_statistics.c',
  'compact.c', 'scatter.c', 'search.c',
  'fft/fft.cpp', 'fft/transform.cpp',
  'simd/avx2.cpp', 'simd/avx512.cpp', 'simd/neon.cpp', 'simd/simd.c',
  'linalg/decompose.c', 'linalg/lapack.c', 'linalg/triangular.c',
)
# The shared LAPACKE would load a second LAPACK, beside OpenBLAS's own, at every start.
lapacke = cc.find_library('lapacke', static: true, has_headers: 'lapacke.h')
meson.get_compiler('cpp').has_header('kissfft/kissfft.hh', required: true)
cpu_needs = [ops, threads, lapacke, dependency('openblas', include_type: 'system')]
vectorise = get_option('optimization') == '2' ? ['-O3'] : []
cpu = declare_dependency(
  link_with: static_library('cpu', cpu_sources, dependencies: cpu_needs,
    c_args: vectorise,
    # In C++, a function that is named like its result's struct counts as shadowing it.
    cpp_args: vectorise + ['-Wno-shadow']),
  dependencies: cpu_needs,
)
