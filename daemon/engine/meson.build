engine_sources = files(
  'admission.c', 'append_plan.c', 'engine.c', 'group_transfer.c', 'halt.c', 'housekeeper.c',
  'job.c', 'job_functions.c', 'job_store.c', 'lifecycle.c', 'local_job.c', 'pipeline.c', 'planner.c',
  'store_plan.c', 'warm_up.c',
  'lanes/array_transfer.c', 'lanes/dispatch.c', 'lanes/executor.c', 'lanes/large_lane.c',
  'lanes/program_threads.c', 'lanes/queue.c', 'lanes/captures.c', 'lanes/runner.c',
  'lanes/saver.c', 'lanes/small_lane.c', 'lanes/small_plan.c', 'lanes/steady_slots.c',
  'memory/account.c', 'memory/body.c', 'memory/device_budget.c', 'memory/host_pool.c',
  'memory/job_regions.c', 'memory/regions.c',
)
