/* Starts the driver, as any program must that asks about NVENC, and becomes the command that follows.
 * It is the peer of `nvtranscode run`. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static void *function(const char *library, const char *name)
{
    void *loaded = dlopen(library, RTLD_LAZY);
    return loaded ? dlsym(loaded, name) : NULL;
}

int main(int argc, char **argv)
{
    int (*start_cuda)(unsigned) = function("libcuda.so.1", "cuInit");
    int (*start_nvml)(void) = function("libnvidia-ml.so.1", "nvmlInit_v2");
    if (argc < 2 || !start_cuda || !start_nvml || start_cuda(0) || start_nvml()) {
        fputs("usage, on a machine with a driver: bench_driver_start COMMAND...\n", stderr);
        return 2;
    }
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return 127;
}
