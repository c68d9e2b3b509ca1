# Tests in a QEMU guest; README.md in this folder describes them.

.PHONY: guest guest-full

GUEST_PYTEST = HWMOND_BUILD=$(B) $(PYTHON) -m pytest -q tests/guest
GUEST_PROGRAMS := $(patsubst %.c,$(B)/%,$(wildcard tests/guest/programs/*.c))

# The tests build these, and the kernel modules, when they first need them.
$(GUEST_PROGRAMS): %: %.o
	@$(LINK) -o $@ $^ $(DAEMON_LIBS) -pthread

guest: all
	HWMOND_GUEST_KERNEL=6.12 $(GUEST_PYTEST) -m 'not slow'

guest-full: all
	HWMOND_GUEST_KERNEL=6.12 $(GUEST_PYTEST)
	HWMOND_GUEST_KERNEL=6.1 $(GUEST_PYTEST) -m 'not slow'
	HWMOND_GUEST_KERNEL=6.1 $(GUEST_PYTEST) -m slow -k test_waits_guest
