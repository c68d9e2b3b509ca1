/*
 * Every source, each with the roles that it brings: `source_NAME` and `role_NAME` in its folder. The order is
 * that of `status`, the settings file and the reference. Whoever includes this defines both macros.
 */
// clang-format off
SOURCE(system) ROLE(system)
SOURCE(sched)  ROLE(sched)
SOURCE(tasks)
SOURCE(workloads) ROLE(cgroups)
SOURCE(core)   ROLE(counters)
SOURCE(uncore)
SOURCE(power)
SOURCE(gpu)    ROLE(gpu) ROLE(nvml)
SOURCE(oa)     ROLE(oa)
SOURCE(gpuperf)
SOURCE(npu)
SOURCE(fabric)
SOURCE(health)
// clang-format on
#undef SOURCE
#undef ROLE
