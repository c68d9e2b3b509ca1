// SPDX-License-Identifier: MIT
/*
 * Ends each suspend to idle after three seconds; QEMU's own clock can wake only from deeper sleep. Timers
 * keep running in the guest, which has no cpuidle driver. The parameter `rings` counts the wake-ups.
 */
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/suspend.h>

static uint rings;
module_param(rings, uint, 0444);

static void ring(struct timer_list *timer)
{
	rings++;
	pm_system_wakeup();
}

static DEFINE_TIMER(alarm_timer, ring);

static int wind_up(struct device *device)
{
	mod_timer(&alarm_timer, jiffies + 3 * HZ);
	return 0;
}

static int silence(struct device *device)
{
	del_timer_sync(&alarm_timer);
	return 0;
}

static struct platform_driver driver = {
	.driver.name = KBUILD_MODNAME,
	.driver.pm = &(const struct dev_pm_ops){ .suspend_noirq = wind_up, .resume_noirq = silence },
};

static struct platform_device *device;

static int probe(struct platform_device *device)
{
	return 0;
}

static int __init fake_alarm_init(void)
{
	device = platform_create_bundle(&driver, probe, NULL, 0, NULL, 0);
	return PTR_ERR_OR_ZERO(device);
}
module_init(fake_alarm_init);

static void __exit fake_alarm_exit(void)
{
	platform_device_unregister(device);
	platform_driver_unregister(&driver);
}
module_exit(fake_alarm_exit);

MODULE_DESCRIPTION("An alarm clock for hwmond's tests");
MODULE_LICENSE("Dual MIT/GPL");
