# Only this helper links libpfm4: relocating its tables would slow every start of hwmonctl.
$(B)/hwmonctl-events: CLIENT_LIBS += -lpfm
