subdir('language')
subdir('library')

ops_sources = files(
  'graph/graph.c', 'graph/lists.c', 'graph/promote.c', 'graph/value.c', 'graph/weak.c',
  'jit/attach.c', 'jit/kernel_cache.c', 'jit/kernel_files.c',
  'plan/arguments.c', 'plan/bind.c', 'plan/choose.c', 'plan/estimate.c', 'plan/estimate_linalg.c',
  'plan/faults.c', 'plan/form.c', 'plan/layout.c', 'plan/outputs.c', 'plan/plan.c',
  'plan/program_cache.c', 'plan/reuse.c', 'plan/schedule.c',
  'plan/fusion/axes.c', 'plan/fusion/cheap.c', 'plan/fusion/compose.c', 'plan/fusion/compound.c',
  'plan/fusion/fuse.c', 'plan/fusion/gathers.c', 'plan/fusion/join.c', 'plan/fusion/views.c',
  'registry/describe.c', 'registry/known_names.c', 'registry/option_table.c', 'registry/options.c',
  'registry/primitives.c', 'registry/registry.c', 'registry/signature.c', 'registry/spelling.c',
  'replay/guard.c', 'replay/key.c', 'replay/observer.c', 'replay/recorder.c',
  'replay/recording_cache.c', 'replay/replay.c',
  'rules/compare.c', 'rules/complex.c', 'rules/counting.c', 'rules/create.c', 'rules/elementwise.c',
  'rules/fft.c', 'rules/layout.c', 'rules/linalg.c', 'rules/list_types.c', 'rules/masks.c',
  'rules/matmul.c', 'rules/matmul_mixed.c', 'rules/norm.c', 'rules/order_statistics.c',
  'rules/product_complex.c', 'rules/recompute.c', 'rules/reduce.c', 'rules/reduce_complex.c', 'rules/scatter.c',
  'rules/search.c', 'rules/shapes.c', 'rules/sort.c', 'rules/sort_product.c',
  'scalar/functions.c', 'scalar/reduction_method.c',
)

ops_needs = [proto, threads, dependency('libxxhash')]
ops = declare_dependency(
  link_with: static_library('ops', ops_sources, language_sources, library_files,
    dependencies: ops_needs),
  dependencies: ops_needs,
)
