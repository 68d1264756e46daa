#include "client.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

CUcontext new_context(int device)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuCtxCreate_v2(&context, 0, device));
    return context;
}

CUstream new_stream(unsigned flags)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent recorded_event(CUstream stream)
{
    CUevent event;
    OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    OK(cuEventRecord(event, stream));
    return event;
}

CUdeviceptr new_buffer(uint8_t value)
{
    CUdeviceptr buffer;
    OK(cuMemAlloc_v2(&buffer, SIZE));
    memset(nvsim_cuda()->bytes(buffer, SIZE), value, SIZE);
    return buffer;
}

uint8_t *new_pinned(uint8_t value)
{
    void *bytes;
    OK(cuMemHostAlloc(&bytes, SIZE, 1));
    return memset(bytes, value, SIZE);
}

int peek(CUdeviceptr buffer)
{
    return ((const uint8_t *)nvsim_cuda()->bytes(buffer, SIZE))[SIZE - 1];
}

int run_client(void (*client)(void))
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        if (!freopen("stderr", "w", stderr) || setvbuf(stderr, NULL, _IONBF, 0) != 0)
            _exit(1);
        client();
        exit(0);
    }
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

static void expect_exit(void (*client)(void), int code, const char *start)
{
    int status = run_client(client);
    char said[1024] = "";
    FILE *file = fopen("stderr", "r");
    REQUIRE(file);
    said[fread(said, 1, sizeof said - 1, file)] = 0;
    fclose(file);
    REQUIRE_MSG(WIFEXITED(status) && WEXITSTATUS(status) == code && strncmp(said, start, strlen(start) + !*start) == 0,
                "the client ended with %#x, not with exit status %d and '%s':\n%s", status, code, start, said);
}

void expect_breach(const char *rule, void (*client)(void))
{
    char start[64];
    snprintf(start, sizeof start, "nvsim: breach of %s:", rule);
    expect_exit(client, NVSIM_EXIT_BREACH, start);
    setenv("NVSIM_LEVEL", "driver", 1);
    expect_exit(client, 0, "");
}
