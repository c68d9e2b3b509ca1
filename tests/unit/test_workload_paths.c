#include "common/workload.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

#define SHORT "3f2a9c81d0be"
#define ID SHORT "0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define POD "0c5d7e2a-91f4-4b6e-8a3d-5f1e2b7c9d40"
#define POD_ "0c5d7e2a_91f4_4b6e_8a3d_5f1e2b7c9d40"
#define MANAGER "/user.slice/user-1000.slice/user@1000.service"
#define SLURM "/system.slice/node1_slurmstepd.scope"
#define NOBODY WORKLOAD_NO_USER

static const struct {
	const char *cgroup, *inside, *kind, *name;
	uid_t user;
} cases[] = {
	{ "/", "", "cgroup", "/", NOBODY },
	{ "/init.scope", "", "cgroup", "init.scope", NOBODY },
	{ "/system.slice", "", "cgroup", "system.slice", NOBODY },
	{ "/system.slice/nginx.service", "/workers/1", "service", "nginx.service", NOBODY },
	{ "/system.slice/system-getty.slice/getty@tty1.service", "", "service", "getty@tty1.service",
	  NOBODY },
	{ "/system.slice/fsck@dev-disk-by\\x2duuid\\x00\\x2.service", "", "service",
	  "fsck@dev-disk-by-uuid\\x00\\x2.service", NOBODY },
	{ "/system.slice/web.service", "/libpod-payload-" ID, "service", "web.service", NOBODY },
	{ "/user.slice/user-1000.slice/session-c3.scope", "", "session", "session-c3.scope", 1000 },
	{ MANAGER "/app.slice/sync.service", "", "service", "sync.service", 1000 },
	{ MANAGER "/init.scope", "", "cgroup", "init.scope", 1000 },
	{ "/system.slice/docker-" ID ".scope", "/init.scope", "container", SHORT, NOBODY },
	{ "/docker/" ID, "/docker/" ID, "container", SHORT, NOBODY },
	{ "/machine.slice/libpod-" ID ".scope", "/container", "container", SHORT, NOBODY },
	{ "/machine.slice/libpod-conmon-" ID ".scope", "", "cgroup", "libpod-conmon-" ID ".scope", NOBODY },
	{ "/libpod_parent/libpod-" ID, "", "container", SHORT, NOBODY },
	{ MANAGER "/user.slice/libpod-" ID ".scope", "/container", "container", SHORT, 1000 },
	{ "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" POD_ ".slice",
	  "/cri-containerd-" ID ".scope", "pod", POD, NOBODY },
	{ "/kubepods.slice/kubepods-pod" POD_ ".slice", "/crio-" ID ".scope", "pod", POD, NOBODY },
	{ "/kubepods/besteffort/pod" POD, "/" ID, "pod", POD, NOBODY },
	{ "/lxc.payload.mail", "/system.slice/cron.service", "container", "mail", NOBODY },
	{ "/lxc.monitor.mail", "", "cgroup", "lxc.monitor.mail", NOBODY },
	{ "/lxc/104", "/ns", "container", "104", NOBODY },
	{ "/qemu.slice/100.scope", "", "vm", "100", NOBODY },
	{ "/machine.slice/machine-qemu\\x2d3\\x2dwin\\x2d11.scope", "/libvirt/vcpu0", "vm", "win-11",
	  NOBODY },
	{ "/machine/qemu-3-web.libvirt-qemu", "/emulator", "vm", "web", NOBODY },
	{ "/machine.slice/machine-lxc\\x2d4711\\x2dbuild.scope", "", "container", "build", NOBODY },
	{ "/machine.slice/machine-sid.scope", "/payload", "container", "sid", NOBODY },
	{ "/machine.slice/systemd-nspawn@sid.service", "/payload", "container", "sid", NOBODY },
	{ SLURM "/job_42", "/step_batch/user/task_0", "job", "42", NOBODY },
	{ "/system.slice/slurmstepd.scope/sEKNKTV3WPV500", "/step_0/slurm", "job", "sEKNKTV3WPV500", NOBODY },
	{ SLURM "/system", "", "cgroup", "node1_slurmstepd.scope/system", NOBODY },
	{ "/slurm_node1/uid_1001/job_42", "/step_0", "job", "42", 1001 },
	{ "/pbs_jobs.service/jobid/77.head", "", "job", "77.head", NOBODY },
	{ "/system.slice/htcondor/condor_var_lib_condor_execute_slot1_1@h.slice", "/a.scope", "job",
	  "slot1_1@h", NOBODY },
	{ "/system.slice/build.service", " (deleted)", "service", "build.service", NOBODY },
	{ "/batch/night", "", "cgroup", "batch/night", NOBODY },

	/* What a user or a container names after somebody else's stays theirs. */
	{ MANAGER "/slurmstepd.scope", "/job_42", "cgroup", "slurmstepd.scope", 1000 },
	{ MANAGER "/user.slice/user-1001.slice/session-1.scope", "", "cgroup", "session-1.scope", 1000 },
	{ MANAGER "/kubepods/pod" POD, "", "cgroup", "user@1000.service/kubepods/pod" POD, 1000 },
	{ "/system.slice/docker-" ID ".scope", "/user.slice/user-1001.slice", "container", SHORT, NOBODY },
	{ "/user.slice/user-99999999999.slice/a.service", "", "service", "a.service", 0 },
};

static void each_layout_gives_its_workload(void **state)
{
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct workload workload;
		char path[FIELD_TEXT_MAX];

		snprintf(path, sizeof(path), "%s%s", cases[i].cgroup, cases[i].inside);
		workload_of(path, &workload);
		assert_string_equal(workload.cgroup, cases[i].cgroup);
		assert_string_equal(workload.name, cases[i].name);
		assert_string_equal(workload_kind_name(workload.kind), cases[i].kind);
		assert_int_equal(workload.user, cases[i].user);
	}
}

static void what_is_no_path_belongs_to_the_root(void **state)
{
	for (const char *const *text = (const char *[]){ "", "a.service", "//a", "/../a.service", NULL };
	     *text; text++) {
		struct workload workload;

		workload_of(*text, &workload);
		assert_string_equal(workload.cgroup, "/");
	}
}

static void what_is_too_deep_or_too_long_belongs_to_its_ancestor(void **state)
{
	struct workload workload;
	char path[1024];

	workload_of("/1/2/3/4/5/6/7/8/9/a/b/c/d/e/f/g/h/i", &workload);
	assert_string_equal(workload.cgroup, "/1/2/3/4/5/6/7/8/9/a/b/c/d/e/f/g");
	snprintf(path, sizeof(path), "/%0200d/%0200d/%0200d", 1, 2, 3);
	workload_of(path, &workload);
	assert_int_equal(strlen(workload.cgroup), 402);
	path[FIELD_TEXT_MAX - 1] = '\0';
	workload_of(path, &workload);
	assert_int_equal(strlen(workload.cgroup), 402);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_layout_gives_its_workload),
		cmocka_unit_test(what_is_no_path_belongs_to_the_root),
		cmocka_unit_test(what_is_too_deep_or_too_long_belongs_to_its_ancestor),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
