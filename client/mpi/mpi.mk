# The library that `stat --mpi` preloads. It goes into other people's programs, so it takes no sanitizer.

MPI_LIBRARY := $(B)/hwmonctl-mpi.so
MPI_OBJECTS := $(patsubst %.c,$(B)/%.o,$(wildcard client/mpi/*.c))

client: $(MPI_LIBRARY)

$(MPI_OBJECTS) $(MPI_LIBRARY): VARIANT_CFLAGS := -fvisibility=hidden $(if $(filter release,$(VARIANT)),$(VARIANT_CFLAGS))

$(MPI_LIBRARY): $(MPI_OBJECTS)
	@echo "LINK $@"
	@$(LINK) -shared -o $@ $^ -ldl
