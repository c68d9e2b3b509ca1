// SPDX-License-Identifier: MIT
/* A laptop's battery, as ACPI registers it: with no `scope`. */
#include <linux/module.h>
#include <linux/power_supply.h>

static struct power_supply *battery;

static int get_property(struct power_supply *supply, enum power_supply_property property,
                        union power_supply_propval *value)
{
	value->intval = 1;
	return 0;
}

static const struct power_supply_desc description = {
	.name = "BAT0",
	.type = POWER_SUPPLY_TYPE_BATTERY,
	.properties = (const enum power_supply_property[]){ POWER_SUPPLY_PROP_PRESENT },
	.num_properties = 1,
	.get_property = get_property,
};

static int __init fake_battery_init(void)
{
	battery = power_supply_register(NULL, &description, NULL);
	return PTR_ERR_OR_ZERO(battery);
}
module_init(fake_battery_init);

static void __exit fake_battery_exit(void)
{
	power_supply_unregister(battery);
}
module_exit(fake_battery_exit);

MODULE_DESCRIPTION("A battery for hwmond's tests");
MODULE_LICENSE("Dual MIT/GPL");
